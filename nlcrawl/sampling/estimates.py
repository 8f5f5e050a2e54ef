"""What a sample says about its population, with 95% intervals."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nlcrawl.content.urls import host_of
from nlcrawl.sampling.world import Candidate, Pick

Z95 = 1.96
_SHARES_SHOWN = 50

Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Facts:
    """What is kept of a candidate once its text has been read."""

    final_url: str
    filetype: str | None = None
    size: int | None = None

    @classmethod
    def of(cls, candidate: Candidate) -> "Facts":
        return cls(candidate.final_url, candidate.filetype, candidate.size)


def population(estimate: float, low: float, high: float) -> dict[str, Any]:
    return {
        "estimate": round(estimate),
        "low": math.floor(low),
        "high": math.ceil(high),
        "lower_bound_only": False,
    }


def population_at_least(bound: float) -> dict[str, Any]:
    low = math.floor(bound)
    return {"estimate": low, "low": low, "high": None, "lower_bound_only": True}


def effective_size(weights: Sequence[float] | Floats) -> float:
    """Kish's: the size of a simple random sample that is as precise."""
    values = np.asarray(weights, dtype=float)
    return float(values.sum() ** 2 / (values @ values)) if len(values) else 0.0


def wilson(share: float, size: float) -> tuple[float, float]:
    """The interval of a share in a simple random sample of this size."""
    spread = Z95**2 / size
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    low, high = ((share + spread / 2 + side * half) / (1 + spread) for side in (-1, 1))
    return max(0.0, min(low, share)), min(1.0, max(high, share))


class Survey:
    """Weighted means and their variances. The picks of one query count as one cluster."""

    def __init__(self, picks: Sequence[Pick]) -> None:
        weights = np.array([pick.weight or 1.0 for pick in picks])
        self.parts: Floats = weights / weights.sum()
        self.effective_size = effective_size(weights)
        numbers: dict[object, int] = {}
        self._clusters = np.array(
            [
                # A random order has no clusters: neighbours in it are as unlike as any two.
                numbers.setdefault(pick.query if pick.query.shuffle is None else pick, len(numbers))
                for pick in picks
            ]
        )

    def mean(self, values: Floats) -> tuple[float, float]:
        mean = float(self.parts @ values)
        residuals = self.parts * (values - mean)
        by_query = np.bincount(self._clusters, residuals)
        variance = max(float(residuals @ residuals), float(by_query @ by_query))
        return mean, variance * len(values) / max(len(values) - 1, 1)

    def share(self, members: NDArray[np.bool_]) -> tuple[float, float, float]:
        share, variance = self.mean(members.astype(float))
        share, size = min(share, 1.0), self.effective_size
        if variance > 1e-12:
            size = min(size, share * (1 - share) / variance)
        return share, *wilson(share, size)


def describe(picks: Sequence[Pick], facts: Sequence[Facts]) -> dict[str, Any]:
    """The summary's `effective_size`, `shares` and `mean_size`."""
    if not picks:
        return {"effective_size": 0.0, "shares": {"hosts": [], "filetypes": []}, "mean_size": None}
    survey = Survey(picks)
    return {
        "effective_size": round(survey.effective_size, 1),
        "shares": {
            "hosts": _shares(survey, [host_of(fact.final_url) for fact in facts]),
            "filetypes": _shares(survey, [fact.filetype for fact in facts]),
        },
        "mean_size": _mean_size(survey, [fact.size for fact in facts]),
    }


def _shares(survey: Survey, names: Sequence[str | None]) -> list[dict[str, Any]]:
    totals: Counter[str] = Counter()
    for name, part in zip(names, survey.parts, strict=True):
        if name is not None:
            totals[name] += part
    rows = []
    for name, _ in totals.most_common(_SHARES_SHOWN):
        figures = survey.share(np.array([other == name for other in names]))
        share, low, high = (round(figure, 4) for figure in figures)
        rows.append({"name": name, "share": share, "low": low, "high": high})
    return rows


def _mean_size(survey: Survey, sizes: Sequence[int | None]) -> dict[str, float] | None:
    if None in sizes:
        return None
    mean, variance = survey.mean(np.array(sizes, dtype=float))
    # Sizes have a long tail, so the interval is taken on the log scale.
    factor = math.exp(Z95 * math.sqrt(variance) / mean) if mean else 1.0
    return {"estimate": round(mean), "low": round(mean / factor), "high": round(mean * factor)}
