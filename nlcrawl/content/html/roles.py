"""What a block of a page is for, as far as its tag, role, id and class tell."""

import re
from enum import Enum, auto
from functools import lru_cache


class Role(Enum):
    PLAIN = auto()
    MAIN = auto()
    """Declared to be the content."""
    ARTICLE = auto()
    """Named as content, by a name that a page gives to one block."""
    LIKE_CONTENT = auto()
    """Named as content, by a class that any box may have."""
    TEMPLATE = auto()
    HEADER = auto()
    """Template, unless it heads the content."""
    LIKE_TEMPLATE = auto()
    """Has a name such as `with-footer`, which a wrapper of the whole page may have too."""


_BY_TAG = {
    "main": Role.MAIN,
    "article": Role.ARTICLE,
    "header": Role.HEADER,
    **dict.fromkeys(("nav", "aside", "footer", "select", "dialog"), Role.TEMPLATE),
}
_BY_ARIA_ROLE = {
    "main": Role.MAIN,
    "article": Role.ARTICLE,
    "note": Role.PLAIN,
    "doc-footnote": Role.PLAIN,
    **dict.fromkeys(
        (
            "navigation",
            "banner",
            "contentinfo",
            "complementary",
            "search",
            "menu",
            "menubar",
            "dialog",
        ),
        Role.TEMPLATE,
    ),
}


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_TELLING = _names(
    "footer navbar navheader navfooter breadcrumb breadcrumbs masthead "
    "newsletter pagination advertisement disclaimer boilerplate"
)
_TEMPLATE = _TELLING | _names(
    "nav navigation menu menubar mainmenu submenu topnav sidenav subnav docnav sidebar side aside "
    "topbar foot ft ftr banner legal copyright share social related promo ad ads advert pager "
    "tagline toolbar cookie cookies consent"
)
_HEADER = _names("header head hd hdr")
_CONTENT = _names("content main maincontent article post entry story")
_NEUTRAL = _names(
    "site page global primary secondary top bottom left right inner outer wrap wrapper container "
    "area box block bar col column links list notice text body the"
)
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")


@lru_cache(maxsize=10_000)
def role_of(tag: str, aria_role: str | None, identifier: str | None, classes: str | None) -> Role:
    if "footnote" in (classes or ""):
        return Role.PLAIN
    if role := _BY_ARIA_ROLE.get(aria_role or "") or _BY_TAG.get(tag):
        return role
    # A section's id is made from its heading, which may well be "Navigation" or "Cookies".
    if identifier and tag != "section" and "section" not in (classes or ""):
        role = _role_of_name(identifier)
        if role is not Role.PLAIN:
            return Role.ARTICLE if role is Role.LIKE_CONTENT else role
    roles = map(_role_of_name, (classes or "").split())
    return next((role for role in roles if role is not Role.PLAIN), Role.PLAIN)


def _role_of_name(name: str) -> Role:
    """Every part counts: `left-menu` is template, while `file-menu` may be about a menu."""
    parts = {part.lower() for part in _NAME_PART.findall(name)} - _NEUTRAL
    if not parts:
        return Role.PLAIN
    if parts <= _CONTENT:
        return Role.LIKE_CONTENT
    parts.discard("main")
    if parts <= _HEADER:
        return Role.HEADER
    if parts <= _TEMPLATE | _HEADER:
        return Role.TEMPLATE
    return Role.LIKE_TEMPLATE if parts & _TELLING else Role.PLAIN
