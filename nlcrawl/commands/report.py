import argparse

from nlcrawl.cli import Command as Base
from nlcrawl.console import tell
from nlcrawl.errors import UsageError
from nlcrawl.report import write_report


class Command(Base):
    def syntax(self) -> str:
        return "RUN"

    def short_desc(self) -> str:
        return "Write a run's report.html, also while the run is going"

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from nlcrawl.run.reader import open_run

        if len(args) != 1:
            raise UsageError("Name one run's folder: report RUN")
        with open_run(args[0], self.settings) as run:
            tell(f"Wrote {write_report(run)}.")
