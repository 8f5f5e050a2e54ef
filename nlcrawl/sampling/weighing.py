"""From a harvest to a weight for each candidate, and the size of the population."""

from dataclasses import dataclass

import numpy as np

from nlcrawl.sampling.evidence import Cohorts, Floats, Tabulator
from nlcrawl.sampling.harvest import Find, Harvest
from nlcrawl.sampling.matches import Habits, Matches
from nlcrawl.sampling.model import CaptureModel, Fit

_ROUNDS = 3
"""Ranks are estimated with the weights, and the weights with the ranks."""


@dataclass(frozen=True, slots=True)
class Weighing:
    finds: list[Find]
    weights: Floats
    """The inverse of each find's chance of being a candidate."""
    everything: Floats
    error: float
    """The standard error of the weights' sum, were the model right."""
    habits: Habits
    spread: float


def weigh(harvest: Harvest) -> Weighing:
    finds = [harvest.finds[url] for url in sorted(harvest.finds)]
    matches, cohorts = Matches(harvest, finds), Cohorts.of(harvest)
    tabulator = Tabulator(harvest, finds, matches, cohorts)
    weights = np.full(len(finds), harvest.least_listed() / len(harvest.tried))
    fit = None
    for _ in range(_ROUNDS):
        model = CaptureModel(tabulator.tabulate(weights), matches.lengths, cohorts)
        fit = model.fit(fit)
        weights, everything = map(_trimmed, model.weights(fit.parameters))
    assert fit is not None
    variance = _sampling_variance(harvest, finds, weights) + _fitting_variance(model, fit)
    return Weighing(finds, weights, everything, variance**0.5, matches.habits, fit.spread)


def _trimmed(weights: Floats) -> Floats:
    """No weight above the square root of their number times the typical one (Ionides, 2008)."""
    for _ in range(3):
        weights = weights.clip(max=weights.mean() * len(weights) ** 0.5 / 2).clip(min=1)
    return weights


def _sampling_variance(harvest: Harvest, finds: list[Find], weights: Floats) -> float:
    """From the luck of the downloads and of the queries.

    A query's part in the total is the weight of the documents that no other query listed.
    """
    rate = len(harvest.tried) / len(harvest.captures)
    parts = np.zeros(len(harvest.answers))
    for find, weight in zip(finds, weights, strict=True):
        if len(places := harvest.places(find)) == 1:
            parts[places[0]] += weight
    numbers = [answer.number for answer in harvest.answers]
    bands = harvest.pool.band[numbers]
    means = np.bincount(bands, parts) / np.bincount(bands).clip(min=1)
    by_query = (1 - harvest.pool.chances(numbers)[numbers]) @ (parts - means[bands]) ** 2
    by_download = (1 - rate) * (weights @ weights - weights.sum() ** 2 / len(harvest.tried))
    return float(by_query + max(by_download, 0.0))


def _fitting_variance(model: CaptureModel, fit: Fit) -> float:
    """From the uncertainty of the model's parameters, by the delta method."""

    def total(parameters: Floats) -> float:
        return float(_trimmed(model.weights(parameters)[0]).sum())

    centre, step = total(fit.parameters), 0.1
    directions = np.linalg.cholesky(fit.covariance).T
    return sum(((total(fit.parameters + step * d) - centre) / step) ** 2 for d in directions)
