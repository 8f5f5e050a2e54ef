"""The `nlcrawl` command, and the base of the project's Scrapy commands."""

import argparse
import errno
import os
import sys

from scrapy.cmdline import execute
from scrapy.commands import ScrapyCommand

from nlcrawl.console import say
from nlcrawl.errors import NlcrawlError


def main() -> None:
    """Run `scrapy` with this project's settings, from any folder."""
    os.environ["SCRAPY_SETTINGS_MODULE"] = "nlcrawl.settings"
    execute()


def explain(error: BaseException) -> NlcrawlError | None:
    """The error as one line with a remedy, or None if it is not one that we expect."""
    if isinstance(error, NlcrawlError):
        return error
    no_space = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    sqlite_error = getattr(error, "sqlite_errorname", "")
    if getattr(error, "errno", None) in no_space or sqlite_error.startswith(
        ("SQLITE_FULL", "SQLITE_IOERR")
    ):
        return NlcrawlError(f"The disk is full ({error}): free some space and run this again.")
    if isinstance(error, OSError) and error.filename:
        return NlcrawlError(f"{error.filename}: {error.strerror}. Check the path and its rights.")
    if sqlite_error.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
        return NlcrawlError(f"The run's database is damaged ({error}): restore it from a copy.")
    return None


class Command(ScrapyCommand):
    """A command whose expected failures are one line and an exit status."""

    requires_crawler_process = False

    def execute(self, args: list[str], opts: argparse.Namespace) -> None:
        raise NotImplementedError

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        try:
            self.execute(args, opts)
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            self.exitcode = 1
        except Exception as error:
            if (expected := explain(error)) is None:
                raise
            say(f"Error: {expected}")
            self.exitcode = expected.exit_status
