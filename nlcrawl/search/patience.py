"""Which failures to wait out, for how long, and what to tell the user of the others."""

from nlcrawl.errors import NlcrawlError, QuotaError
from nlcrawl.search.engine import Engine, Page
from nlcrawl.search.query import Outcome

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 60.0
_RETRIES = 4


class Patience:
    """The failures of the requests for one page."""

    def __init__(self, engine: Engine, seconds: float) -> None:
        self._engine = engine
        self._seconds_left = seconds
        self._throttles = 0
        self._faults = 0

    def accepts(self, page: Page) -> bool:
        """Whether this page is the answer. A partial list is, once a retry did no better."""
        if page.outcome is Outcome.DEGRADED:
            return bool(page.urls) and self._faults > 0
        return page.outcome not in (Outcome.THROTTLED, Outcome.QUOTA, Outcome.BAD_KEY)

    def wait_after(self, page: Page) -> float:
        """Seconds until the next try. Raises when there is to be none."""
        name = self._engine.name
        if page.outcome is Outcome.BAD_KEY:
            remedy = page.remedy or "check its key"
            raise NlcrawlError(f"{name} denied access ({page.detail}): {remedy}.")
        if page.outcome is Outcome.QUOTA:
            raise QuotaError(
                f"The quota at {name} is spent ({page.detail}): "
                "raise it or wait until it is renewed, then run this again."
            )
        throttled = page.outcome is Outcome.THROTTLED
        self._throttles += throttled
        self._faults += not throttled
        backoff = min(_FIRST_WAIT * 2 ** (self._throttles + self._faults - 1), _LONGEST_WAIT)
        wait = max(page.retry_after or 0, backoff)
        self._seconds_left -= wait
        if self._seconds_left >= 0 and self._faults <= _RETRIES:
            return wait
        if throttled:
            remedy = page.remedy or "run this again later, or with a lower SEARCH_RATE"
            raise QuotaError(
                f"{name} throttles requests for longer than SEARCH_PATIENCE allows "
                f"({page.detail}): {remedy}."
            )
        remedy = page.remedy or "check engine_url and the service, then run this again"
        raise NlcrawlError(
            f"{name} at {self._engine.identity} keeps failing ({page.detail}): {remedy}."
        )
