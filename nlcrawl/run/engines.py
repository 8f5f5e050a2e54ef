"""Which engine a spider asks. Nothing paid is used unless the user names it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nlcrawl import demo
from nlcrawl.console import program_name
from nlcrawl.content.urls import host_of
from nlcrawl.errors import UsageError
from nlcrawl.search.registry import open_engine

if TYPE_CHECKING:
    from nlcrawl.run.spider import RunSpider
    from nlcrawl.search.engine import Engine


def use_demo(spider: RunSpider, real_arguments: str) -> None:
    spider.named_hosts.update(map(host_of, demo.SEEDS))
    spider.notes.append(
        "This run is on the demo web, which is synthetic. For the real web, set BRAVE_API_KEY and "
        f"run: {program_name()} crawl {spider.name} {real_arguments}"
    )


def choose_engine(spider: RunSpider, name: str | None, url: str | None) -> Engine:
    """Open the named engine, or else the demo web's, and make it known to the spider."""
    if name:
        engine = open_engine(name, url, spider.settings)
    elif url:
        raise UsageError("engine_url needs an engine too, such as -a engine=local.")
    else:
        filetypes = ",".join(spider.arguments.filetype)
        use_demo(spider, "-a engine=brave" + (f" -a filetype={filetypes}" if filetypes else ""))
        engine = demo.open_demo_engine()
        engine.identity = "demo"  # not its index's folder, which may be another after a resume
    spider.engines.append(engine)
    return engine
