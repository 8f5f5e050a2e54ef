"""Which elements a reader cannot see. In doubt, an element is visible."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from nlcrawl.content.html.css import Declarations, Rule, colour, declarations, pixels, rules_by_name

Attributes = dict[str, str | None]

_OFF_SCREEN = -999
_TINY = 2  # pixels
_SAME_COLOUR = 8  # of 255, in each channel
_PLAIN_NAME = re.compile(r"[.#]?[A-Za-z_][\w-]*")
_UNKNOWN = "unknown"
_NO_BACKGROUND = ("", "none", "transparent", "inherit", "initial")
# These keep the cost of a page linear, however many rules it has.
_MAX_SEARCHES = 100
_MAX_NAMES_SEARCHED = 50
_MAX_RULES_PER_NAME = 30
_MAX_ELEMENTS_CHECKED_INSIDE = 200


class Visibility:
    """The styles of one page: its attributes and its `<style>` sheets. No sheet is fetched."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self._tree = tree
        self._has_unread_sheet = False
        sheets = []
        for node in tree.css("style, link"):
            attributes = node.attributes
            if node.tag == "link":
                self._has_unread_sheet |= "stylesheet" in (attributes.get("rel") or "").lower()
            elif (attributes.get("media") or "all").lower() in ("all", "screen"):
                sheets.append(node.text())
        self._rules = rules_by_name("\n".join(sheets))
        self._matches: dict[str, set[int]] = {}
        self._backgrounds: dict[int, str] = {}

    def hidden_elements(self) -> list[LexborNode]:
        # Pages hide their body until a script has run, never for good.
        body = self._tree.body
        if body is None:
            return []
        names = [name for name, rules in self._rules.items() if any(map(_may_hide, rules))]
        if len(names) > _MAX_NAMES_SEARCHED or not all(map(_PLAIN_NAME.fullmatch, names)):
            candidates = body.css("*")
        else:
            candidates = body.css(", ".join(["[hidden]", "[style]", "font", *names]))
        once = {node.mem_id: node for node in candidates}  # Lexbor lists one for each match
        return [node for node in once.values() if self._hides(node) and node.tag != "body"]

    def _hides(self, node: LexborNode) -> bool:
        tag, attributes = node.tag or "", node.attributes
        if "hidden" in attributes:
            return attributes["hidden"] != "until-found"
        style = self._style(node, tag, attributes)
        if not style:
            return False
        if _removes_box(style):
            return True
        # The rest is inherited, so an element inside can undo it.
        if style.get("visibility") in ("hidden", "collapse"):
            return not self._is_set_inside(node, "visibility")
        if pixels(style.get("font-size")) <= _TINY:
            return not self._is_set_inside(node, "font-size")
        if "color" in style and self._blends_in(node, style["color"]):
            return not self._is_set_inside(node, "color", "background")
        return False

    def _style(self, node: LexborNode, tag: str, attributes: Attributes) -> Declarations:
        style: Declarations = {}
        if tag == "font" and (value := attributes.get("color")):
            style["color"] = value.strip().lower()
        if value := attributes.get("bgcolor"):
            style["background"] = value.strip().lower()
        if value := attributes.get("background"):
            style["background-image"] = value
        if self._rules:
            for rule in self._matching_rules(node, tag, attributes):
                style |= rule.declarations
        if value := attributes.get("style"):
            style |= declarations(value)
        return style

    def _matching_rules(self, node: LexborNode, tag: str, attributes: Attributes) -> list[Rule]:
        names = [tag]
        if classes := attributes.get("class"):
            names += ["." + name for name in classes.split()]
        if identifier := attributes.get("id"):
            names.append("#" + identifier)
        if self._rules.keys().isdisjoint(names):
            return []
        rules = [
            rule
            for name in names
            for rule in self._rules.get(name, [])[-_MAX_RULES_PER_NAME:]
            if rule.is_one_name or node.mem_id in self._search(rule.selector)
        ]
        return sorted(rules, key=lambda rule: rule.rank)

    def _search(self, selector: str) -> set[int]:
        if selector not in self._matches:
            if len(self._matches) >= _MAX_SEARCHES:
                return set()
            try:
                self._matches[selector] = {node.mem_id for node in self._tree.css(selector)}
            except SelectolaxError:
                self._matches[selector] = set()
        return self._matches[selector]

    def _is_set_inside(self, node: LexborNode, *properties: str) -> bool:
        """Whether an element inside gives one of these properties another value, or may."""
        own = self._style(node, node.tag or "", node.attributes)
        for count, inner in enumerate(node.traverse()):
            if count > _MAX_ELEMENTS_CHECKED_INSIDE:
                return True
            if count and inner.is_element_node:
                attributes = inner.attributes
                style = self._style(inner, inner.tag or "", attributes)
                if self._may_have_unread_style(attributes) or any(
                    name in style and style[name] != own.get(name) for name in properties
                ):
                    return True
        return False

    def _may_have_unread_style(self, attributes: Attributes) -> bool:
        return self._has_unread_sheet and ("class" in attributes or "id" in attributes)

    def _blends_in(self, node: LexborNode, value: str) -> bool:
        background = self._background(node)
        if background == _UNKNOWN:
            return False
        ink, paper = colour(value), colour(background)
        if ink and paper:
            return all(abs(a - b) <= _SAME_COLOUR for a, b in zip(ink, paper, strict=True))
        return value in (background, "transparent")

    def _background(self, node: LexborNode | None) -> str:
        """The colour behind an element: its own, or the nearest ancestor's."""
        passed: list[int] = []
        found = ""
        while not found and node is not None and node.is_element_node:
            passed.append(node.mem_id)
            found = self._backgrounds.get(node.mem_id) or self._own_background(node)
            node = node.parent
        found = found or (_UNKNOWN if self._has_unread_sheet else "white")
        self._backgrounds.update(dict.fromkeys(passed, found))
        return found

    def _own_background(self, node: LexborNode) -> str:
        attributes = node.attributes
        style = self._style(node, node.tag or "", attributes)
        if style.get("background-image", "") not in _NO_BACKGROUND:
            return _UNKNOWN
        if style.get("background", "") not in _NO_BACKGROUND:
            return (
                _UNKNOWN
                if "url(" in style["background"] or "gradient" in style["background"]
                else style["background"]
            )
        lies_over_something = style.get("position") in ("absolute", "fixed")
        return _UNKNOWN if lies_over_something or self._may_have_unread_style(attributes) else ""


def _may_hide(rule: Rule) -> bool:
    style = rule.declarations
    inherited = "color" in style or "visibility" in style or pixels(style.get("font-size")) <= _TINY
    return inherited or _removes_box(style)


def _removes_box(style: Declarations) -> bool:
    if style.get("display") == "none":
        return True
    if pixels(style.get("opacity")) <= 0.01:
        return "animation" not in style and "animation-name" not in style
    shifts = ["text-indent", "margin-left", "margin-top"]
    if style.get("position") in ("absolute", "fixed", "relative"):
        shifts += ["left", "top", "right"]
    if any(pixels(style[name]) <= _OFF_SCREEN for name in shifts if name in style):
        return True
    if style.get("clip", "").startswith(("rect(0", "rect(1px")):
        return True
    return (
        style.get("overflow") == "hidden"
        and not any(pixels(value) > 0 for name, value in style.items() if "padding" in name)
        and any(
            pixels(style.get(name)) <= 1 for name in ("width", "height", "max-width", "max-height")
        )
    )
