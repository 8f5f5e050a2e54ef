"""Lays a parsed page out as lines of text.

Visiting every text node from Python would cost more than the parse. So one walk puts a mark
around each element that matters, Lexbor joins all the text, and only the marks are read back.
A mark is a NUL and a code. The HTML parser lets no NUL through, so a page cannot forge one.
"""

from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

from nlcrawl.content.html.roles import Role, role_of
from nlcrawl.content.html.visibility import Attributes, Visibility

_BREAK = "\0|"
_BOX = "\0(", "\0)"
_HEADING = "\0{", "\0}"
_LINK = "\0a", "\0A"
_BOLD = "\0b", "\0B"
_HIDDEN = "\0h", "\0H"

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_MARKS: dict[str, tuple[str, str] | None] = {
    **dict.fromkeys(
        "address blockquote br button caption dd details dt fieldset figcaption figure hgroup hr "
        "legend li listing marquee optgroup option plaintext pre summary text textarea th tr xmp".split(),
        (_BREAK, _BREAK),
    ),
    **dict.fromkeys(
        "article aside center dialog dir div dl footer form header main menu nav ol p search "
        "section select table td ul".split(),
        _BOX,
    ),
    **dict.fromkeys(_HEADINGS, _HEADING),
    **dict.fromkeys(("b", "strong"), _BOLD),
    **dict.fromkeys(("a", "area", "frame", "iframe"), _LINK),
    **dict.fromkeys(("img", "base", "meta"), None),
    **dict.fromkeys(("script", "style", "title", "noframes", "noembed", "datalist", "rp"), None),
}
# Pages hide these until a script has run, never for good.
_ALWAYS_SHOWN = ("html", "body")
_MAX_ANCHOR_PIECES = 50


@dataclass(slots=True)
class Box:
    """A block, as the range of lines that it holds."""

    role: Role
    start: int = 0
    end: int = 0
    heading_level: int = 0


@dataclass(slots=True)
class Anchor:
    href: str
    node: LexborNode
    rel: str | None
    text: str = ""
    start: int = 0
    hidden: bool = False


@dataclass(slots=True)
class Layout:
    text: str = ""
    """One line for each run of text between blocks."""
    hidden_text: str = ""
    emphasis: str = ""
    boxes: list[Box] = field(default_factory=list)
    """In the order of their start tags, as the anchors are."""
    anchors: list[Anchor] = field(default_factory=list)
    linked: dict[int, int] = field(default_factory=dict)
    """By line, how many of its characters lead to other pages."""
    links: dict[int, int] = field(default_factory=dict)
    """By line, how many links to other pages end in it."""
    unshown: dict[str, list[LexborNode]] = field(default_factory=dict)
    """By tag, the elements that give no text: `title`, `meta`, `img`..."""
    title: str = ""


def lay_out(tree: LexborHTMLParser) -> Layout:
    """Leaves marks in the tree."""
    layout = Layout()
    if root := tree.root:
        _mark(root, Visibility(tree), layout)
        _drop_unshown_text(layout)
        _read_marks(root.text(), layout)
    return layout


def _mark(root: LexborNode, visibility: Visibility, layout: Layout) -> None:
    for node in root.traverse():
        tag = node.tag or ""
        attributes = node.attributes
        marks = _MARKS.get(tag, ())
        if marks is None:
            layout.unshown.setdefault(tag, []).append(node)
            continue
        if visibility.hides(node, tag, attributes) and tag not in _ALWAYS_SHOWN:
            node.insert_before(_HIDDEN[0])
            node.insert_after(_HIDDEN[1])
        if not marks:
            continue
        if marks is _BOX:
            get = attributes.get
            layout.boxes.append(Box(role_of(tag, get("role"), get("id"), get("class"))))
        elif marks is _LINK:
            if not _note_anchor(node, tag, attributes, layout):
                continue
        elif marks is _HEADING:
            layout.boxes.append(Box(Role.PLAIN, heading_level=_HEADINGS[tag]))
        node.insert_before(marks[0])
        node.insert_after(marks[1])


def _note_anchor(node: LexborNode, tag: str, attributes: Attributes, layout: Layout) -> bool:
    if tag == "iframe":
        layout.unshown.setdefault(tag, []).append(node)
    target = "href" if tag in ("a", "area") else "src"
    if target not in attributes:
        return False
    layout.anchors.append(Anchor(attributes[target] or "", node, attributes.get("rel")))
    return True


def _drop_unshown_text(layout: Layout) -> None:
    for node in layout.unshown.get("title", []):
        if not layout.title and not (
            node.parent and node.parent.tag in ("svg", "g", "path", "symbol")
        ):
            layout.title = " ".join(node.text().split())
    for tag, nodes in layout.unshown.items():
        if tag not in ("img", "meta", "base"):
            for node in nodes:
                # Only text goes: the marks of any elements inside must stay in step.
                child = node.first_child
                if (
                    child is not None
                    and child.is_text_node
                    and "\0" not in (child.text_content or "")
                ):
                    child.decompose()


def _read_marks(marked: str, layout: Layout) -> None:
    """One flat loop over local names, because it runs for every mark of every page."""
    boxes, anchors = iter(layout.boxes), iter(layout.anchors)
    linked, links = layout.linked, layout.links
    shown: list[str] = []
    unseen: list[str] = []
    emphasis: list[str] = []
    open_boxes: list[Box] = []
    open_anchors: list[tuple[Anchor, int]] = []
    length = lines = hidden = bold = 0
    leaves_page = False
    gap = "\n"  # what is owed before the next text; the first is cut off at the end

    for token in " ".join(f".{marked}".split()).split("\0"):
        code = token[0]
        if code in "()|{}":
            if hidden:
                unseen.append(" ")
            else:
                gap = "\n"
            if code in "({":
                box = next(boxes)
                box.start = lines
                open_boxes.append(box)
                bold += code == "{"
            elif code != "|":
                open_boxes.pop().end = lines
                bold -= code == "}"
        elif code == "a":
            anchor = next(anchors)
            anchor.hidden, anchor.start = hidden > 0, length
            open_anchors.append((anchor, len(unseen if hidden else shown)))
            leaves_page = not anchor.href.startswith("#")
        elif code == "A":
            anchor, first = open_anchors.pop()
            text = "".join((unseen if hidden else shown)[first : first + _MAX_ANCHOR_PIECES])
            anchor.text = text.strip()
            if anchor.text and not hidden:
                anchor.start += len(text) - len(text.lstrip()) - 1
                if leaves_page:
                    links[lines - 1] = links.get(lines - 1, 0) + 1
            leaves_page = False
        elif code in "bB":
            bold += 1 if code == "b" else -1
            if not bold:
                emphasis.append(" ")
        elif code in "hH":
            hidden += 1 if code == "h" else -1
            unseen.append(" ")

        if len(token) == 1:
            continue
        if hidden:
            unseen.append(token[1:])
            continue
        if not gap and token[1] == " ":
            gap = " "
        if piece := token[1:].strip():
            lines += gap == "\n"
            if leaves_page:
                linked[lines - 1] = linked.get(lines - 1, 0) + len(piece)
            piece = gap + piece
            shown.append(piece)
            length += len(piece)
            if bold:
                emphasis.append(piece)
            gap = " " if token[-1] == " " else ""

    layout.text = "".join(shown)[1:]
    layout.hidden_text = " ".join("".join(unseen).split())
    layout.emphasis = " ".join("".join(emphasis).split())
