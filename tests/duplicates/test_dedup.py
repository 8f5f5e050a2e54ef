"""Duplicates in real crawls on loopback, and the `dedup` command. The documents are synthetic."""

import json
import textwrap

from nlcrawl.demo.make import formats
from tests.duplicates.prose import prose
from tests.guards.sites import page
from tests.harness.crawler import read_csv


def test_a_crawl_names_originals_and_dedup_finds_the_mirror(crawl, serve):
    text = formats.Text("Otters", textwrap.wrap(prose("otters", 300), 60))
    menu = f"<nav>{prose('menu', 1500)}</nav>"
    pages = {
        "/otters.html": page(f"Otters {prose('otters', 300)}"),
        "/otters.pdf": formats.pdf(text),
        "/otters.docx": formats.docx(text),
        "/scan1.html": '<html><img src="1.png"></html>',
        "/scan2.html": '<html><img src="2.png"></html>',
    } | {f"/{n}.html": f"<html>{menu}<main><p>{prose(n, 80)}</p></main></html>" for n in range(3)}
    pages |= {f"/t{n}.html": page(f"{prose('template', 1200)} {prose(n, 80)}") for n in range(3)}
    pages["/"] = page("Home", list(pages))
    site, mirror = serve(pages), serve(pages, "127.0.0.2")
    result = crawl(
        "traversal", seeds=f"{site.url()},{mirror.url()}", strategy="bfs", CONCURRENT_REQUESTS=1
    )
    originals = [record["url"] for record in result.records if not record["duplicate_of"]]
    assert sorted(url.split("/")[3].partition(".")[0] for url in originals) == [
        "", "0", "1", "2", "otters", "scan1", "scan2", "t0", "t1", "t2",
    ]  # fmt: skip

    output = crawl.command("dedup", "run", "-o", "found.json").stdout
    found = json.loads((crawl.cwd / "found.json").read_text())
    assert len(found["clusters"]) == 10
    hosts = [each.origin.removeprefix("http://") for each in (site, mirror)]
    assert found["mirrors"] == [{"host": hosts[0], "other": hosts[1], "shared": 10, "share": 1.0}]
    assert f"Mirrors: {hosts[0]} and {hosts[1]}" in output


def test_a_folder(crawl):
    (folder := crawl.cwd / "texts").mkdir()
    for name, text in {"a": prose(1), "b": prose(2), "c\udce9": prose(1) + " The end."}.items():
        (folder / f"{name}.txt").write_text(text)
    crawl.command("dedup", "texts", "-o", "found.csv")
    assert [list(row.values()) for row in read_csv(crawl.cwd / "found.csv")] == [
        ["1", "a.txt", "", ""],
        ["1", "c\\xe9.txt", "a.txt", "0.9831"],
    ]
    assert "0.3 to 1" in crawl.command("dedup", "texts", "--threshold", "80", status=2).error
