"""Fit the weights in nlcrawl/frontier/strategies/priors.py to the tuning topics, and print them.

Each round crawls with the weights so far, notes what the strategy saw beside the true labels,
and fits to all notes. The topics that the manual reports on take no part.
"""

import argparse
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from benchmarks.harvest_support.sites import Task, Tasks
from nlcrawl.frontier.strategies import evidence
from nlcrawl.frontier.strategies.priors import Prior
from nlcrawl.frontier.strategies.registry import load_strategy

CANDIDATES = 80


@dataclass
class Notes:
    pages: list[tuple[dict, bool]] = field(default_factory=list)
    choices: list[tuple[dict, np.ndarray]] = field(default_factory=list)
    """At some moment of a crawl: the features of waiting URLs, and which of them are wanted."""


def observed(strategy: type, prior: Prior, task: Task, notes: Notes) -> type:
    chance = np.random.default_rng(len(notes.pages))
    # A manual's URLs give its chapters away, and would drown out all other evidence.
    moments = 25 if task.site.folder.name == "wiki" else 6

    class Observed(strategy):
        PRIOR = prior

        def judge(self, visit, features):
            notes.pages.append((features, visit.entry.url in task.wanted))
            return super().judge(visit, features)

        def settle(self, entry, failed):
            super().settle(entry, failed)
            if chance.random() > moments / len(task.wanted):
                return
            waiting = self.context.queue.queued(500)
            if len(waiting) > CANDIDATES:  # the leaders, and others with a chance that falls
                odds = 1 / np.maximum(np.arange(len(waiting)), 20) ** 1.5
                picks = chance.choice(len(waiting), CANDIDATES, replace=False, p=odds / odds.sum())
                waiting = [waiting[pick] for pick in picks]
            wanted = np.array([each.url in task.wanted for each in waiting])
            if wanted.any() and not wanted.all():
                features = self.link_features(evidence.read(waiting, self.EVIDENCE))
                notes.choices.append((features, wanted))

    return Observed


def fit_pages(notes: Notes, names: list[str], penalty: float = 2) -> dict[str, float]:
    """Logistic regression."""
    rows = np.array([[features[name] for name in names] for features, _ in notes.pages], float)
    wanted = np.array([wanted for _, wanted in notes.pages])

    def loss(weights):
        odds = rows @ weights
        value = np.logaddexp(0, odds).sum() - odds @ wanted + penalty / 2 * weights @ weights
        return value, rows.T @ (expit(odds) - wanted) + penalty * weights

    return _solve(loss, names)


def fit_links(notes: Notes, names: list[str], penalty: float = 1) -> dict[str, float]:
    """A softmax over each moment's candidates, since only their order matters."""
    rows = np.zeros((len(notes.choices), CANDIDATES, len(names)))
    shares, absent = np.zeros(rows.shape[:2]), np.zeros(rows.shape[:2])
    for moment, (features, wanted) in enumerate(notes.choices):
        rows[moment, : len(wanted)] = np.array([features[name] for name in names]).T
        shares[moment, : len(wanted)] = wanted / wanted.sum()
        absent[moment, len(wanted) :] = -1000
    flat = rows.reshape(-1, len(names))

    def loss(weights):
        chances = log_softmax((flat @ weights).reshape(shares.shape) + absent, axis=1)
        value = -(shares * chances).sum() + penalty / 2 * weights @ weights
        return value, (np.exp(chances) - shares).ravel() @ flat + penalty * weights

    return _solve(loss, names)


def _solve(loss, names: list[str]) -> dict[str, float]:
    weights = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", tol=1e-7).x
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def refit(prior: Prior, notes: Notes) -> Prior:
    """Go half way. The notes show mostly the errors of the last weights, so a full step swings."""

    def halfway(old, fit):
        return {
            name: round((old[name] + new) / 2, 2) for name, new in fit(notes, list(old)).items()
        }

    return Prior(
        match=halfway(prior.match, fit_pages),
        page=halfway(prior.page, fit_pages),
        link=halfway(prior.link, fit_links),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wikispeedia", type=Path)
    parser.add_argument("manuals", type=Path)
    parser.add_argument("--strategy", choices=("learned", "semantic"), default="learned")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    source = Tasks(options.wikispeedia, options.manuals)
    tasks = source.load("tuning") + source.load("tuning", blanked=True)[::3]
    strategy, notes = load_strategy(options.strategy), Notes()
    prior = strategy.PRIOR
    for _ in range(options.rounds):
        harvests = [task.replay(observed(strategy, prior, task, notes)) for task in tasks]
        print(f"Mean harvest before this round's fit: {fmean(harvests):.3f}")
        prior = refit(prior, notes)
    print(prior)


if __name__ == "__main__":
    main()
