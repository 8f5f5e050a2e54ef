"""Tells a page's content from its template, by looking at that page alone.

Markup is believed first, then the place of the page's heading, then link density. A step that
would leave nothing is skipped, so that an index page keeps its links; but a template
around a picture has no main text.
"""

from collections.abc import Iterator
from itertools import accumulate, compress, groupby

from nlcrawl.content.html.layout import Box, Layout
from nlcrawl.content.html.roles import Role

_SENTENCE = 60
"""Characters of prose that make a block more than a caption."""
_PARAGRAPH = 200
_LABEL = 30
"""A line this short, between lines of links, is part of their menu."""
_MENU_LINKS = 3
_SEPARATOR = len(" | ")
_MENU_DENSITY = 0.8
_HEADINGS_TRIED = 20
_TITLE_SEPARATORS = tuple("-–—|:·•»«/")


def main_text(layout: Layout) -> str | None:
    """None if all of the text is content."""
    if not layout.text:
        return None
    page = _Page(layout)
    declared = page.keep_only([box for box in page.boxes if box.role is Role.MAIN])
    if not page.drop_template() and _has_wordless_content(layout):
        return ""
    if not declared:
        heading = page.heading()
        named = page.keep_named_content(heading)
        if heading and not named:
            page.keep_around(heading)
        if not (named and heading and page.starts_with(heading)):
            page.drop_menus(heading)
    return None if all(page.kept) else "\n".join(compress(page.lines, page.kept))


def _has_wordless_content(layout: Layout) -> bool:
    """A picture, or a place that a script would fill. Without one, the menu is the content."""
    places = (box for box in layout.boxes if box.role is Role.MAIN and box.end <= box.start)
    return bool(layout.noted["img"]) or any(places)


class _Page:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.lines = layout.text.split("\n")
        self.kept = [True] * len(self.lines)
        self.boxes = [box for box in layout.boxes if box.end > box.start]
        self._headings = [box for box in self.boxes if box.heading_level]
        self._is_heading = self._covered(self._headings)
        self._is_links = [False] * len(self.lines)
        for line, linked in layout.linked.items():
            linked += _SEPARATOR * layout.links.get(line, 0)
            dense = linked >= _MENU_DENSITY * len(self.lines[line])
            self._is_links[line] = dense and not self._is_heading[line]

    def keep_only(self, boxes: list[Box]) -> bool:
        return bool(boxes) and self._narrow(self._covered(boxes))

    def drop_template(self) -> bool:
        """False if there is nothing else."""
        content = [box for box in self.boxes if box.role in (Role.MAIN, Role.ARTICLE)]
        in_content = self._covered(content)
        mains = self._starts([box for box in content if box.role is Role.MAIN])
        titles = self._starts([box for box in self._headings if box.heading_level == 1])

        def is_template(box: Box) -> bool:
            has_title = titles[box.end] > titles[box.start]
            if mains[box.end] > mains[box.start + 1] or (has_title and box.end == len(self.lines)):
                return False  # a wrapper, or an element that was never closed
            if box.role is Role.HEADER:
                return not (has_title and in_content[box.start])
            return box.role is Role.TEMPLATE or not has_title

        suspects = (Role.TEMPLATE, Role.HEADER, Role.LIKE_TEMPLATE)
        template = [box for box in self.boxes if box.role in suspects and is_template(box)]
        return not template or self._narrow([not covered for covered in self._covered(template)])

    def heading(self) -> Box | None:
        """The heading that says most of what the title says, or else the first of the top rank."""
        headings = [box for box in self._headings if self.kept[box.start]][:_HEADINGS_TRIED]
        return max(
            headings, key=lambda box: (self._in_title(box), -box.heading_level), default=None
        )

    def _in_title(self, heading: Box) -> int:
        """The heading's length if it is the title, or the part at either end of it; else 0."""
        text, title = self.lines[heading.start].lower().rstrip("¶# "), self._layout.title.lower()
        starts = title.startswith(text) and title[len(text) :].lstrip().startswith(
            _TITLE_SEPARATORS
        )
        ends = title.endswith(text) and title[: -len(text)].rstrip().endswith(_TITLE_SEPARATORS)
        return len(text) if starts or ends or text == title else 0

    def keep_named_content(self, heading: Box | None) -> bool:
        """Names mislead: a teaser is an `article` too. So what they enclose must look the part."""
        named = [box for box in self.boxes if box.role in (Role.ARTICLE, Role.LIKE_CONTENT)]
        if not named:
            return False
        inside, prose = self._covered(named), self._prose()
        prose_inside = sum(compress(prose, inside))
        if heading and inside[heading.start]:
            convincing = prose_inside >= _SENTENCE or 2 * prose_inside >= sum(prose)
        else:
            is_the_one = [box.role for box in named] == [Role.ARTICLE]
            convincing = prose_inside >= (_SENTENCE if is_the_one else 0.9 * sum(prose) + 1)
            if heading:
                # Prose under the heading and outside the named block is the real content.
                under = slice(heading.end, heading.end + 2)
                convincing &= any(inside[under]) or sum(prose[under]) < _SENTENCE
                inside[heading.start] = True
        return convincing and self._narrow(inside)

    def keep_around(self, heading: Box) -> None:
        """Cuts the page to the block that holds its heading and the first prose after it."""
        is_only_h1 = [box for box in self._headings if box.heading_level == 1] == [heading]
        if not is_only_h1 and not self._in_title(heading):
            return
        prose = [0, *accumulate(self._prose())]
        around = [
            box
            for box in self.boxes
            if box.start <= heading.start < box.end
            and prose[box.end] - prose[heading.start] >= _SENTENCE
        ]
        if not around:
            return
        start, end = around[-1].start, around[-1].end
        if not is_only_h1 and any(self._heads_prose(0, start, prose)):
            start = 0
        # What follows may be the body under a lead paragraph. It goes only on a sign of template.
        menu_follows = start > 0 and any(run.start == end for run in self._menus())
        is_framed = menu_follows or prose[start] >= _PARAGRAPH
        if not is_framed or any(self._heads_prose(end, len(self.lines), prose)):
            end = len(self.lines)
        self.keep_only([Box(Role.PLAIN, start, end)])

    def _heads_prose(self, start: int, end: int, prose: list[int]) -> Iterator[bool]:
        """For each major heading between these lines, whether prose follows it."""
        for box in self._headings:
            if start <= box.start < end and box.heading_level <= 2 and self.kept[box.start]:
                yield prose[min(box.end + 2, end)] - prose[box.end] >= _SENTENCE

    def starts_with(self, heading: Box) -> bool:
        """Whether the template came before this heading, and is gone."""
        return heading.start > 0 and not any(self.kept[: heading.start])

    def drop_menus(self, heading: Box | None) -> None:
        prose = [0, *accumulate(self._prose())]
        menus = self._menus()
        outside_menus = prose[-1] - sum(prose[run.stop] - prose[run.start] for run in menus)
        if outside_menus < _SENTENCE:
            return
        # Links that come straight after the heading are the content, unless an article follows.
        is_index = (
            heading is not None
            and prose[-1] - prose[heading.end] < _PARAGRAPH
            and not any(self._heads_prose(heading.end, len(self.lines), prose))
        )
        for run in menus:
            if (
                heading
                and is_index
                and run.start >= heading.end
                and prose[run.start] - prose[heading.end] < _SENTENCE
            ):
                continue
            self.kept[run.start : run.stop] = [False] * len(run)

    def _menus(self) -> list[range]:
        runs: list[range] = []
        start = 0
        for is_links, group in groupby(self._is_links):
            stop = start + len(list(group))
            if is_links:
                if runs and start - runs[-1].stop == 1 and self._is_label(start - 1):
                    start = runs.pop().start
                runs.append(range(start, stop))
            start = stop
        links = self._layout.links
        return [run for run in runs if sum(links.get(line, 0) for line in run) >= _MENU_LINKS]

    def _is_label(self, line: int) -> bool:
        return len(self.lines[line]) <= _LABEL and not self._is_heading[line]

    def _prose(self) -> list[int]:
        """By line, the characters that are still kept and are no links, heading or © notice."""
        lines = zip(self.lines, self.kept, self._is_links, self._is_heading, strict=True)
        return [
            len(line) if kept and not (links or heading or "©" in line[:20]) else 0
            for line, kept, links, heading in lines
        ]

    def _narrow(self, wanted: list[bool]) -> bool:
        kept = [old and new for old, new in zip(self.kept, wanted, strict=True)]
        if any(kept):
            self.kept = kept
        return self.kept is kept

    def _covered(self, boxes: list[Box]) -> list[bool]:
        """By line, whether one of these boxes, which are in document order, holds it."""
        covered = [False] * len(self.lines)
        reached = 0
        for box in boxes:
            if box.end > reached:
                covered[box.start : box.end] = [True] * (box.end - box.start)
                reached = box.end
        return covered

    def _starts(self, boxes: list[Box]) -> list[int]:
        """By line, how many of these boxes start before it."""
        counts = [0] * (len(self.lines) + 1)
        for box in boxes:
            counts[box.start + 1] += 1
        return list(accumulate(counts))
