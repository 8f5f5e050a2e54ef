"""How records divide among hosts, types, sizes and the like."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from nlcrawl.items import Record
from nlcrawl.report import wording

_MOST_ROWS = 12
_STEPS = [factor * 10**power for power in range(1, 11) for factor in (1, 2, 5)]


@dataclass(frozen=True)
class Share:
    name: str
    count: int
    raw: float
    weighted: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def extent(self) -> float:
        """How far its bars reach."""
        return max(self.raw, self.weighted or 0, self.high or 0)


def host_of(record: Record) -> str:
    # Run once for each record of every crawl, and urlsplit takes ten times as long.
    authority = (record.final_url or record.url).partition("://")[2].partition("/")[0]
    host = authority.rpartition("@")[2]
    return (host if host.endswith("]") else host.rsplit(":", 1)[0]) or "local files"


def tally(names: Iterable[str]) -> list[Share]:
    """The commonest names, and one row for the rest."""
    counts = Counter(names)
    return _fold([Share(name, n, n / counts.total()) for name, n in counts.most_common()])


def by_name(
    records: Sequence[Record],
    name_of: Callable[[Record], str],
    estimates: Iterable[Mapping[str, Any]] = (),
) -> list[Share]:
    """Largest first. The sampler's own `estimates`, which have intervals, replace plain sums."""
    shares, has_weights = _group(records, name_of), is_weighted(records)
    for estimate in estimates:
        seen = shares.get(name := estimate["name"], Share(name, 0, 0))
        weighted = estimate["share"] if has_weights else None
        shares[name] = Share(
            name, seen.count, seen.raw, weighted, estimate["low"], estimate["high"]
        )
    return _fold(sorted(shares.values(), key=lambda s: (-(s.weighted or s.raw), s.name)))


def by_amount(
    records: Sequence[Record],
    amount_of: Callable[[Record], int | None],
    label: Callable[[float], str] = wording.number,
) -> list[Share]:
    """Ascending classes with round bounds. A class includes its lower bound."""
    known = [record for record in records if amount_of(record) is not None]
    if not known:
        return []
    amounts = [amount_of(record) or 0 for record in known]
    steps = _STEPS[bisect_right(_STEPS, min(amounts)) : bisect_right(_STEPS, max(amounts))]
    if len(steps) >= _MOST_ROWS:
        steps = [step for step in steps if str(step).startswith("1")]
    steps = steps or [next((step for step in _STEPS if step > amounts[0]), _STEPS[-1])]
    names = [
        f"under {label(steps[0])}",
        *(f"{label(low)} to {label(high)}" for low, high in pairwise(steps)),
        f"{label(steps[-1])} or more",
    ]
    shares = _group(known, lambda record: names[bisect_right(steps, amount_of(record) or 0)])
    nothing = 0.0 if is_weighted(known) else None
    return [shares.get(name, Share(name, 0, 0, nothing)) for name in names]


def is_weighted(records: Sequence[Record]) -> bool:
    return any(record.weight for record in records)


def _group(records: Sequence[Record], name_of: Callable[[Record], str]) -> dict[str, Share]:
    names = [name_of(record) for record in records]
    weights = defaultdict[str, float](float)
    for name, record in zip(names, records, strict=True):
        weights[name] += record.weight or 0
    total = sum(weights.values())
    return {
        name: Share(name, count, count / len(records), weights[name] / total if total else None)
        for name, count in Counter(names).items()
    }


def _fold(shares: list[Share]) -> list[Share]:
    if len(shares) <= _MOST_ROWS:
        return shares
    shown, rest = shares[: _MOST_ROWS - 1], shares[_MOST_ROWS - 1 :]
    weighted = None
    if shown[0].weighted is not None:
        weighted = max(0, 1 - sum(share.weighted or 0 for share in shown))
    count, raw = sum(share.count for share in rest), sum(share.raw for share in rest)
    return [*shown, Share(f"{len(rest):,} others", count, raw, weighted)]
