import argparse
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from nlcrawl.cli import Command as Base
from nlcrawl.console import say, tell
from nlcrawl.errors import NlcrawlError, UsageError
from nlcrawl.items import Record

_RESTORE = "Restore them from a copy, or use `refetch`."
_GATHER = "Each worker keeps the files that it fetched: first copy their files/ together."


class Command(Base):
    def syntax(self) -> str:
        return "RUN|MANIFEST"

    def short_desc(self) -> str:
        return "Check a run's files against their hashes"

    def long_desc(self) -> str:
        return (
            f"{self.short_desc()}. Lists each file that is changed or missing, and then exits "
            "with status 1. A manifest.csv with files/ beside it is enough."
        )

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        from nlcrawl.export.manifest import read_manifest
        from nlcrawl.run.identity import Identity
        from nlcrawl.run.reader import open_run

        if len(args) != 1:
            raise UsageError("Name one run's folder, or its manifest.csv: verify RUN")
        path = Path(args[0])
        if identity := Identity.of_folder(path):
            with open_run(path, self.settings) as run:
                self._verify(run.records(), path, _GATHER if identity.kind == "fleet" else _RESTORE)
            return
        manifest = read_manifest(path)
        for warning in manifest.warnings:
            say(f"Warning: {warning}")
        self._verify(manifest.records, path if path.is_dir() else path.parent, _RESTORE)

    def _verify(self, records: Iterable[Record], folder: Path, remedy: str) -> None:
        from nlcrawl.export.verify import Verdict, check_files

        verdicts = Counter[Verdict]()
        for check in check_files(records, folder, self.settings or {}):
            verdicts[check.verdict] += 1
            if check.verdict is not Verdict.INTACT:
                tell(f"{check.verdict}: {check.record.path} from {check.record.url}")
        tally = ", ".join(f"{verdicts[kind]:,} {kind}" for kind in Verdict if verdicts[kind])
        if verdicts[Verdict.INTACT] < verdicts.total():
            raise NlcrawlError(f"Of the records' files: {tally}. {remedy}")
        tell(f"The records' files are as recorded: {tally}." if tally else "No record has a file.")
