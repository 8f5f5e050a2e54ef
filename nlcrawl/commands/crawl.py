"""`scrapy crawl`, with help for each spider, errors in one line and a true exit status."""

import argparse
import difflib

from scrapy import Spider
from scrapy.commands import BaseRunSpiderCommand
from scrapy.spiderloader import get_spider_loader

from nlcrawl import cli
from nlcrawl.errors import UsageError


class Command(cli.SpiderCommand, BaseRunSpiderCommand):
    requires_project = True

    def syntax(self) -> str:
        return "[options] <spider>"

    def short_desc(self) -> str:
        return "Run a spider: randomsearch, traversal or coverage"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("-h", "--help", action="store_true", help="list a spider's arguments")
        self._parser = parser

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        if opts.help:
            self._print_help(args)
        elif len(args) != 1:
            hint = "arguments go after -a, as in -a n=50" if args else "-h lists them"
            raise UsageError(f"Name one spider, such as randomsearch: {hint}.")
        else:
            self.crawl(self._spider(args[0]), opts.spargs)

    def _names(self) -> list[str]:
        assert self.settings is not None
        return sorted(get_spider_loader(self.settings).list())

    def _spider(self, name: str) -> type[Spider]:
        assert self.settings is not None
        try:
            return get_spider_loader(self.settings).load(name)
        except KeyError:
            (nearest,) = difflib.get_close_matches(name, self._names(), n=1, cutoff=0)
            raise UsageError(f"There is no spider {name!r}. Did you mean {nearest!r}?") from None

    def _print_help(self, names: list[str]) -> None:
        if not names:
            self._parser.print_help()
        for spider in map(self._spider, names or self._names()):
            print("\n".join(cli.spider_help(spider)))
