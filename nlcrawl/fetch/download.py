"""A fetch that succeeded, and the words for one that did not."""

from __future__ import annotations

from dataclasses import dataclass
from http import HTTPStatus
from typing import TYPE_CHECKING

from scrapy import exceptions

from nlcrawl.items import Record

if TYPE_CHECKING:
    from nlcrawl.content.document import Document
    from nlcrawl.fetch.digest import Digest
    from nlcrawl.frontier.protocol import Entry


@dataclass(slots=True)
class Download:
    """What travels with a record through the pipelines."""

    url: str
    final_url: str
    status: int
    fetched_at: str
    headers: list[tuple[str, str]]
    body: bytes
    digest: Digest
    document: Document
    keep_body: bool = True
    lease: Entry | None = None
    """Its entry, if it came from the frontier."""

    def record(self) -> Record:
        record = Record(
            url=self.url,
            final_url=self.final_url,
            status=self.status,
            fetched_at=self.fetched_at,
            filetype=self.document.filetype,
            size=len(self.body),
            sha256=self.digest.sha256,
            title=self.document.title,
            words=self.digest.words,
            no_text=self.document.no_text,
        )
        record.download = self
        return record


CUT_SHORT = "the body was cut short"
LONG_REST = "Retry-After asks for a rest past MAX_HOST_WAIT"
NO_ROBOTS = "robots.txt is unreachable"
NO_CONNECTION = _REFUSED, _UNRESOLVED = "cannot connect", "the host name does not resolve"


class FetchFailed(exceptions.IgnoreRequest):
    """The URL gives no record. The message is its cause in failures.csv."""


def status_cause(status: int) -> str:
    try:
        return f"HTTP {status} {HTTPStatus(status).phrase}"
    except ValueError:
        return f"HTTP {status}"


_NOT_NOW = {LONG_REST, *map(status_cause, (429, 502, 503, 504))}
_CAUSES = {
    exceptions.CannotResolveHostError: _UNRESOLVED,
    exceptions.DownloadTimeoutError: "timeout: the reply took longer than DOWNLOAD_TIMEOUT",
    exceptions.DownloadCancelledError: "too large: the body is past DOWNLOAD_MAXSIZE",
    exceptions.ResponseDataLossError: CUT_SHORT,
}


def never_asked(cause: str) -> bool:
    """Whether the failure came before the server was asked for the page, as in an outage."""
    return cause.startswith((NO_ROBOTS, *NO_CONNECTION))


def is_temporary(cause: str) -> bool:
    """Whether the failure says nothing about the page, so that it is worth a later try."""
    return never_asked(cause) or cause in _NOT_NOW


def cause_of(error: BaseException) -> str:
    """A short cause, the same for all failures of one kind."""
    for kind, cause in _CAUSES.items():
        if isinstance(error, kind):
            return cause
    text = str(error)
    if isinstance(error, exceptions.DownloadConnectionRefusedError):
        return "the certificate is not valid" if "CertificateError" in text else _REFUSED
    if "max redirections" in text:
        return "too many redirects"
    if isinstance(error, exceptions.IgnoreRequest):
        return text or "a middleware refused it"
    # The HTTP parser goes on to quote the reply and the URL.
    text = str(getattr(error.__cause__, "message", text)).partition("\n")[0].rstrip(":")
    return f"broken reply: {' '.join(text.split())[:120] or type(error).__name__}"
