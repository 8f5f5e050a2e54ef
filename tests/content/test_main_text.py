import pytest

from nlcrawl.content.parse import parse

HEADING = "Otters return"
STORY = "Otters were seen in the river again this spring, for the first time in forty years."
ARTICLE = f"<h1>{HEADING}</h1><p>{STORY}</p>"
LINKS = [f"<a href=/{number}>Section number {number}</a>" for number in range(60)]
MENU = "<ul><li>" + "<li>".join(LINKS) + "</ul>"
BAR = " | ".join(LINKS)
LEGAL = "<p>" + "Nothing on this site is advice, and its owners accept no blame at all. " * 9


def content(body, title=f"{HEADING} - The Daily"):
    return parse(f"<title>{title}</title>{body}".encode(), "http://example.org/").content


TEMPLATES = {
    "main": f"{LEGAL}<main>{ARTICLE}<nav>{MENU}</nav></main>{LEGAL}",
    "role": f"<div>{LEGAL}</div><div role=main>{ARTICLE}</div><div>{LEGAL}</div>",
    "article": f"{LEGAL}<article><header><h1>{HEADING}</h1></header>{STORY}</article>{LEGAL}",
    "tags": f"<header><h1>Daily</h1>{LEGAL}</header>{ARTICLE}<aside>{LEGAL}</aside><footer>{LEGAL}",
    "classes": f"<div class=leftSidebar>{LEGAL}</div>{ARTICLE}<div id=site-footer>{LEGAL}</div>",
    "content id": f"<div>{LEGAL}</div><div id=content>{ARTICLE}</div><div>{LEGAL}</div>",
    "wrapper": f"<div class='has-sidebar with-footer'>{MENU}{ARTICLE}</div>{BAR}",
    "bare menus": f"{MENU}{ARTICLE}<div>{BAR}</div>",
    "bare prose": f"<div>{LEGAL}</div><div>{ARTICLE}</div><div>{LEGAL}</div>",
    "table": f"<table><tr><td>{MENU}<td>{ARTICLE}<td>{MENU}<tr><td>{LEGAL}</table>",
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_short_article_in_a_heavy_template(name):
    assert content(TEMPLATES[name]) == f"{HEADING}\n{STORY}"


def test_a_menu_under_the_name_of_the_site_is_no_index():
    body = f"<h1>The Daily</h1>{MENU}<h2>{HEADING}</h2><p>{STORY}"
    assert content(body, "The Daily") == f"The Daily\n{HEADING}\n{STORY}"


@pytest.mark.parametrize(
    "body",
    [
        MENU,
        f"<nav>{MENU}</nav>",
        f"<h1>Index</h1>{MENU}<p>{STORY}",
        f"{MENU}<p>© 2020 The Daily. {STORY}",
        f"<nav>Home</nav><div id=content><h1>Index</h1><p>{STORY}</p>{MENU}</div>",
    ],
    ids=["bare", "nav", "heading", "copyright", "introduction"],
)
def test_an_index_keeps_its_links(body):
    assert "Section number 59" in content(body, "Index")


@pytest.mark.parametrize(
    "body",
    [
        f"{MENU}<div>{ARTICLE}</div><div><p>The rest of it.</div>",
        f"{ARTICLE}<p>The rest of it.<article>{LEGAL}</article>",
        f"{ARTICLE}<div class=content>{STORY}</div><p>The rest of it.",
        f"{ARTICLE}<section id=cookies>The rest of it.</section>",
        f"{ARTICLE}<div id=file-menu>The rest of it.</div>",
        f"Home<div class=nav>{MENU}{ARTICLE}<p>The rest of it.",
        f"<main></main>{ARTICLE}<p>The rest of it.",
        f"<div><h1>The Daily</h1>{LEGAL}</div>{MENU}<p>{STORY}<p>The rest of it.",
    ],
    ids=["lead", "teaser", "box", "section", "subject", "unclosed", "empty main", "masthead"],
)
def test_content_is_not_lost(body):
    assert STORY in content(body)
    assert "The rest of it." in content(body)


@pytest.mark.parametrize("wordless", ["<img src=scan.png>", "<main></main>"])
def test_a_page_with_no_text_of_its_own_does_not_take_the_templates(wordless):
    assert content(f"<nav>{MENU}</nav>{wordless}<footer>{LEGAL}</footer>") == ""


def test_a_page_without_a_template_stores_its_text_once():
    assert parse(ARTICLE.encode(), "http://example.org/").main_text is None
