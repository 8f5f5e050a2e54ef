"""The chance that a query lists a document that it matches, and the weights that follow from it.

    logit p = curve(documents ahead) + curve(rivals) + crowding(rivals) * standing

A document's standing is what its text does not show, such as a static rank. It is unobserved and
normal, with a mean that depends on the document's length. The likelihood is that of each
candidate's captures given that it became a candidate at all (Huggins, Biometrika 1989), so the
documents that were never seen are not needed to fit it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize
from scipy.special import expit, log_expit

from nlcrawl.sampling.evidence import AHEAD, RIVALS, Cohorts, Evidence, Floats

_STANDINGS = np.linspace(-7, 7, 19)
_LEAST_SPREAD = 0.4
"""Any narrower, and the normal would fall between the points above."""


def _hats(values: Floats, knots: list[float]) -> Floats:
    """The basis of the piecewise linear curves with these knots."""
    return np.column_stack([np.interp(values, knots, row) for row in np.eye(len(knots))])


def _curve_prior(knots: int, level: float, step: float) -> Floats:
    """The precision of a curve whose level and steps stray about this far from the prior's."""
    steps = np.diff(np.eye(knots), axis=0)
    return np.eye(knots) / (knots * level**2) + steps.T @ steps / step**2


_AHEAD_KNOTS, _RIVALS_KNOTS = [-5, -2.5, -1, 0, 1, 2.5, 4.5, 7], [-4, -1, 1, 3, 6]
_CURVES = linalg.block_diag(
    np.hstack([_hats(AHEAD, _AHEAD_KNOTS), _hats(RIVALS, _RIVALS_KNOTS)]), 1.0
)
_CROWDING = np.append(expit(RIVALS + 1), 1.0)
"""Standing decides nothing where all matches fit in the list."""

_TRAITS = 2
_PRIOR_MEAN = np.concatenate(
    [[3, 2.5, 1, 0, -1.5, -3.5, -6, -9], np.zeros(len(_RIVALS_KNOTS)), [-9], np.zeros(_TRAITS + 1)]
)
_PRIOR_PRECISION = linalg.block_diag(
    _curve_prior(len(_AHEAD_KNOTS), 3, 1.5),
    _curve_prior(len(_RIVALS_KNOTS), 1, 1.5),
    1 / 5**2,
    np.eye(_TRAITS) / 0.5**2,
    1.0,
)


@dataclass(frozen=True, slots=True)
class Fit:
    parameters: Floats
    covariance: Floats

    @property
    def spread(self) -> float:
        """The standard deviation of standing, in logits."""
        return float(_LEAST_SPREAD + np.exp(self.parameters[-1]))


class CaptureModel:
    def __init__(self, evidence: Evidence, lengths: Floats, cohorts: Cohorts) -> None:
        self._evidence, self._cohorts = evidence, cohorts
        size = np.log1p(lengths)
        size = ((size - size.mean()) / max(size.std(), 0.5)).clip(-3, 3)
        self._traits = np.column_stack([size, (size**2 - 1) / 2])

    def fit(self, start: Fit | None = None) -> Fit:
        """The most probable parameters. The prior matters only where captures are few."""
        origin = _PRIOR_MEAN if start is None else start.parameters
        # In these coordinates the surface is nearly round, and a few steps reach the top.
        stretch = np.linalg.cholesky(self._covariance(origin))

        def loss(point: Floats) -> tuple[float, Floats]:
            parameters = origin + stretch @ point
            likelihood, scores = self._likelihood(parameters)
            pull = _PRIOR_PRECISION @ (parameters - _PRIOR_MEAN)
            value = pull @ (parameters - _PRIOR_MEAN) / 2 - likelihood
            return value, stretch.T @ (pull - scores.sum(axis=0))

        options = {"gtol": 0.1, "maxiter": 60, "maxcor": 30}
        best = optimize.minimize(loss, 0 * origin, jac=True, method="L-BFGS-B", options=options)
        parameters = origin + stretch @ best.x
        return Fit(parameters, self._covariance(parameters))

    def weights(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The documents that each candidate stands for: those that some query lists, and all.

        Each is an inverse chance, averaged over the standings that the candidate's captures allow.
        """
        logits, _, prior = self._parts(parameters)
        found, _ = self._found(expit(logits))
        posterior, _ = self._posterior(logits, prior)
        reached = -np.expm1(self._evidence.pool @ log_expit(-logits))
        everything = posterior / found
        return (everything * reached).sum(axis=1).clip(min=1), everything.sum(axis=1)

    def _parts(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """Logits by cell and standing; standard scores and chances by document and standing."""
        curves, slopes, (spread,) = np.split(parameters, [_CURVES.shape[1], -1])
        logits = (_CURVES @ curves)[:, None] + np.outer(_CROWDING, _STANDINGS)
        scale = _LEAST_SPREAD + np.exp(min(spread, 5))
        scores = (_STANDINGS - (self._traits @ slopes).clip(-7, 7)[:, None]) / scale
        prior = np.exp(-(scores**2) / 2)
        return logits, scores, prior / prior.sum(axis=1, keepdims=True)

    def _found(self, listing: Floats) -> tuple[Floats, Floats]:
        """The chance of being listed and downloaded, and its slope in the expected captures."""
        # The sum over queries of -log(1 - f p), exact where p is 0 or 1.
        hazard = self._evidence.chance @ listing + self._evidence.surplus @ listing**3
        found, slope = np.full_like(hazard, 1e-100), np.zeros_like(hazard)
        drops = -np.diff(self._cohorts.rates, append=0.0)
        for end, drop in zip(self._cohorts.ends, drops, strict=True):
            listed = -np.expm1(-end * hazard)
            found += drop * listed
            slope += drop * end * (1 - listed)
        return found.clip(min=1e-100), slope

    def _posterior(self, logits: Floats, prior: Floats) -> tuple[Floats, Floats]:
        """Chances of the standings given the captures, and the log-likelihood of the captures."""
        logs = self._evidence.listed @ log_expit(logits)
        logs += self._evidence.passed_over @ log_expit(-logits) + np.log(prior + 1e-300)
        top = logs.max(axis=1, keepdims=True)
        joint = np.exp((logs - top).clip(min=-300))
        total = joint.sum(axis=1, keepdims=True)
        return joint / total, (top + np.log(total))[:, 0]

    def _likelihood(self, parameters: Floats) -> tuple[float, Floats]:
        """The log-likelihood, and each candidate's part of its gradient."""
        evidence = self._evidence
        logits, scores, prior = self._parts(parameters)
        listing = expit(logits)
        posterior, captures = self._posterior(logits, prior)
        found, slope = self._found(listing)
        overall = (prior * found).sum(axis=1, keepdims=True)

        change, push = listing * (1 - listing), prior * slope / overall
        by_cell = evidence.listed - (evidence.listed + evidence.passed_over) * (
            posterior @ listing.T
        )
        by_cell -= evidence.chance * (push @ change.T)
        by_cell -= evidence.surplus * (push @ (3 * listing**2 * change).T)
        shift = posterior - prior * found / overall
        widening = np.exp(min(parameters[-1], 5))
        scale = _LEAST_SPREAD + widening
        by_mean = (shift * scores).sum(axis=1, keepdims=True) / scale
        by_spread = (shift * scores**2).sum(axis=1, keepdims=True) * widening / scale
        gradients = np.hstack([by_cell @ _CURVES, by_mean * self._traits, by_spread])
        return float(captures.sum() - np.log(overall).sum()), gradients

    def _covariance(self, parameters: Floats) -> Floats:
        _, scores = self._likelihood(parameters)
        return np.linalg.inv(scores.T @ scores + _PRIOR_PRECISION)
