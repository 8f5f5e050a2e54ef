"""Duplicates avoided before the fetch, by URL rules learned from the duplicates found."""

import zlib
from typing import Any

import msgspec

from nlcrawl.content.urls import host_of, origin_of
from nlcrawl.frontier.protocol import Entry, Frontier, Status
from nlcrawl.frontier.strategies.base import Visit
from nlcrawl.guards.ledger import Ledger
from nlcrawl.guards.patterns import key_of
from nlcrawl.guards.requeue import reconsider, requeue
from nlcrawl.guards.rewrites import Mirror, Rewrite, guesses
from nlcrawl.guards.rules import Rule, Rulebook, Step
from nlcrawl.state import State

_CHECK_TIER = 1
_SPOT_CHECK_ONE_IN = 50
_CONFIRMED = 2


class _Page(msgspec.Struct, array_like=True, gc=False):
    """The addresses that the rules take for one page."""

    first: int = 0
    """The entry that is fetched for all of them."""
    check: int = 0
    """The entry that is to be compared with it."""
    passed_over: bool = False
    """The check has been handed on to a later address."""
    fetched: str | None = None
    """The address that was fetched first."""
    original: str | None = None
    """Its original, or itself."""
    agreement: int = 0
    """Two values that agree count 2. One that agrees with none counts 1: it may be the default."""
    distinct: bool = False
    """Two addresses gave different pages, or one failed. Every address is fetched."""
    hidden: int = 0


class Aliases:
    """Hides an address when the rules say that another one gives the same page.

    One address of a page is fetched, and one more is its check. The check is fetched at once
    where the rule is on trial or has failed. Elsewhere it is put last, and fetched then if the
    rule can afford it. The other addresses are hidden, but for spot checks.

    Invariant: every hidden entry is listed under its page. It is requeued when a check or a fetch
    of that page fails, and `exhausted` judges it again before the crawl may end. An address that
    no rule changes is never hidden.
    """

    def __init__(self, state: State, frontier: Frontier) -> None:
        self._state = state
        self._frontier = frontier
        self._books = Ledger(state, "url_rules", Rulebook)
        self._pages = Ledger(state, "url_rule_pages", _Page)

    def screen(self, entry: Entry) -> bool:
        if not entry.depth or not (steps := self._steps(entry.url)):
            return True
        key = _key(entry.url, steps)
        page = self._pages.edit(key)
        page.first = page.first or self._twin(entry, steps, page) or entry.id
        if page.distinct or page.first == entry.id:
            return True
        trusted = all(step.trusted for step in steps)
        unchecked = page.agreement < (1 if trusted else _CONFIRMED)
        is_check = unchecked and page.check in (0, entry.id)
        if unchecked and trusted and not (is_check or entry.tier or page.passed_over):
            is_check = page.passed_over = True  # the first value is the likeliest to be a default
        wanted = (
            not all(step.value_is_harmless for step in steps)
            or zlib.crc32(entry.url.encode()) % _SPOT_CHECK_ONE_IN == 0
            or (is_check and not trusted)
        )
        if is_check and not wanted and not entry.tier:
            page.check, entry.tier = entry.id, _CHECK_TIER
            return False
        self._books.edit(origin_of(entry.url))
        rule = steps[0].rule
        if wanted or (is_check and rule.can_afford_check):
            page.check = entry.id
            rule.checked += 1
            return True
        self._state.table("hidden_urls").save(f"{key} {page.hidden}", [entry.id, rule.rewrite])
        page.hidden += 1
        rule.hidden += 1
        entry.status = Status.SKIPPED
        return False

    def observe(self, visit: Visit) -> bool:
        """Learn from a page. True if it was one more address of a page that the rules know."""
        url, original = visit.entry.url, visit.duplicate_of
        steps = self._steps(url)
        key = _key(url, steps)
        same_page = original is not None and self._key_of(original) == key
        if original is not None and not same_page:
            self._guess(visit, original)
        if not (steps or same_page or self._pages.read(key).first):
            return False
        page = self._pages.edit(key)
        page.first = page.first or visit.entry.id
        other = original if same_page else page.fetched
        if page.fetched is None:
            page.fetched, page.original = url, original or url
        if other is None or other == url or page.distinct:
            return False
        repeats = same_page or original == page.original
        if repeats or original is None:
            leads_elsewhere = bool(steps) and not all(map(self._steps, _new_urls(visit)))
            self._compare(visit, other, page, passed=repeats and not leads_elsewhere)
        else:
            page.distinct = True  # it repeats some other page, which is no fault of the rule
        if page.check == visit.entry.id:
            page.check = 0
        if page.distinct:
            self._restore(key, self._hidden(key), visit)
        return not page.distinct

    def failed(self, entry: Entry) -> None:
        key = self._key_of(entry.url)
        self._pages.edit(key).distinct = True
        self._restore(key, self._hidden(key))

    def exhausted(self) -> bool:
        """Requeue what would not be hidden with all that is now known."""
        restored = False
        for key in [key for key, page in self._pages.items() if page.hidden]:
            page, hidden = self._pages.read(key), self._hidden(key)
            first_is_done = self._frontier.get([page.first])[page.first].status == Status.DONE
            if not first_is_done or not all(self._stands(entry, key, page) for entry, _ in hidden):
                page = self._pages.edit(key)
                page.first, page.check = page.first if first_is_done else 0, 0
                self._restore(key, hidden)
                restored = True
            self._pages.flush()
        return restored

    def flush(self) -> None:
        self._books.flush()
        self._pages.flush()

    def summary(self) -> list[dict[str, Any]]:
        rules = [
            {
                "host": host_of(f"{origin}/"),
                "rule": str(rule.rewrite),
                "checked": rule.checked,
                "hidden": rule.hidden,
                "status": rule.status,
            }
            for origin, book in self._books.items()
            for rule in book.rules
            if rule.active
        ]
        return sorted(rules, key=lambda rule: (rule["host"], rule["rule"]))

    def _steps(self, url: str) -> list[Step]:
        return self._books.read(origin_of(url)).steps(url)

    def _key_of(self, url: str) -> str:
        return _key(url, self._steps(url))

    def _twin(self, entry: Entry, steps: list[Step], page: _Page) -> int | None:
        """A plainer address of the same page that has been fetched or will be."""
        for twin in self._frontier.find(step.result for step in steps).values():
            if twin.status == Status.DONE:
                page.fetched = page.original = twin.url
                return twin.id
            if twin.status < Status.DONE and twin.depth <= entry.depth and twin.tier <= entry.tier:
                if twin.status == Status.QUEUED and twin.score < entry.score:
                    twin.score = entry.score
                    self._frontier.save([twin])
                return twin.id
        return None

    def _guess(self, visit: Visit, original: str) -> None:
        """Propose rules for a duplicate that those in force do not explain."""
        urls = visit.entry.url, original
        plain = [steps[-1].result if (steps := self._steps(url)) else url for url in urls]
        for rewrite in guesses(*plain):
            if rule := self._rule_for(rewrite, origin_of(urls[0])):
                steps = [step for url in plain if (step := rule.step(url))]
                if rule.step(plain[0]) and not all(map(rule.step, _new_urls(visit))):
                    continue
                page = self._pages.edit(key_of(steps[0].result))
                for step in steps:
                    step.record(True, new_page=not page.agreement and step is steps[0])
                rule.witness(steps[0].result, original)
                rule.checked += 1
                page.agreement += _agreement(steps)
                if page.fetched is None:
                    page.first, page.fetched, page.original = visit.entry.id, urls[0], original

    def _rule_for(self, rewrite: Rewrite, origin: str) -> Rule | None:
        if isinstance(rewrite, Mirror):
            # Rules that point both ways would have two addresses wait for each other.
            source = origin_of(rewrite.source)
            if reverse := self._books.edit(source).find(Mirror(rewrite.source, rewrite.copy)):
                return reverse
        return self._books.edit(origin).propose(rewrite)

    def _compare(self, visit: Visit, other: str, page: _Page, *, passed: bool) -> None:
        """Credit or blame the rules that tell the visit's address from the other."""
        urls = visit.entry.url, other
        mine, theirs = (self._books.edit(origin_of(url)).steps(url) for url in urls)
        common = {_change(step) for step in mine} & {_change(step) for step in theirs}
        tested = [step for step in mine + theirs if _change(step) not in common] or mine + theirs
        if tested and page.check != visit.entry.id:
            tested[0].rule.checked += 1
        if passed:
            for step in tested:
                step.record(True, new_page=not page.agreement and step is _first_of(step, tested))
            page.agreement += _agreement(tested)
            return
        page.distinct = True
        if weakest := min(tested, key=lambda step: step.tally.passed, default=None):
            was_trusted = weakest.trusted
            weakest.record(False)
            if was_trusted:
                reconsider(self._frontier, origin_of(visit.entry.url), visit)

    def _stands(self, entry: Entry, key: str, page: _Page) -> bool:
        steps = self._steps(entry.url)
        return (
            bool(steps)
            and _key(entry.url, steps) == key
            and all(step.value_is_harmless for step in steps)
            and (page.agreement >= _CONFIRMED or all(step.trusted for step in steps))
        )

    def _hidden(self, key: str) -> list[tuple[Entry, Rewrite]]:
        if not (count := self._pages.read(key).hidden):
            return []
        stored = self._state.table("hidden_urls").get_many(f"{key} {n}" for n in range(count))
        rewrites = dict(map(_decode_hidden, stored.values()))
        entries = self._frontier.get(rewrites)
        return [(entries[number], rewrites[number]) for number in sorted(entries)]

    def _restore(
        self, key: str, hidden: list[tuple[Entry, Rewrite]], visit: Visit | None = None
    ) -> None:
        for entry, rewrite in hidden:
            if rule := self._books.edit(origin_of(entry.url)).find(rewrite):
                rule.hidden -= 1
        self._pages.edit(key).hidden = 0
        requeue(self._frontier, [entry for entry, _ in hidden], visit)


_decode_hidden = msgspec.json.Decoder(tuple[int, Rewrite]).decode


def _key(url: str, steps: list[Step]) -> str:
    return key_of(steps[-1].result if steps else url)


def _new_urls(visit: Visit) -> list[str]:
    return [target.url for _, target in visit.links if target.id >= visit.first_new_id]


def _change(step: Step) -> tuple[Rewrite, str]:
    return step.rule.rewrite, step.value


def _first_of(step: Step, steps: list[Step]) -> Step:
    return next(other for other in steps if other.rule is step.rule)


def _agreement(steps: list[Step]) -> int:
    return 1 if len(steps) == 1 and steps[0].value else _CONFIRMED
