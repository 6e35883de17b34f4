"""ROC curves, with intervals from resampling whole recordings."""

import numpy as np

from cutwatch.common.settings import Settings
from cutwatch.training.scan import Indexes

FALSE_RATES = np.linspace(0, 1, 101)
RESAMPLES = 1000
BOOTSTRAP_LEVELS = 256
PERCENTILES = (2.5, 97.5)


class Roc(Settings):
    auc: float
    true_rates: list[float]
    """At each of FALSE_RATES."""
    auc_interval: tuple[float, float] | None = None
    band: tuple[list[float], list[float]] | None = None


def _ranked(positive: np.ndarray, scores: np.ndarray) -> Indexes:
    """Each score's level, 0 for the highest. An unjudged case gets the worst that it can have."""
    scores = np.where(np.isnan(scores), np.where(positive, -1, 2), scores)
    return np.unique(-scores, return_inverse=True)[1]


def _curve(counts: np.ndarray) -> tuple[float, np.ndarray]:
    """From the negatives and positives at each level: shape (2, levels)."""
    false, true = np.pad(counts.cumsum(axis=1) / counts.sum(axis=1)[:, None], ((0, 0), (1, 0)))
    return float(np.trapezoid(true, false)), np.interp(FALSE_RATES, false, true)


def _counts(shape: tuple[int, ...], *indexes: np.ndarray) -> np.ndarray:
    flat = np.ravel_multi_index(tuple(index.astype(np.int64) for index in indexes), shape)
    return np.bincount(flat, minlength=np.prod(shape)).reshape(shape).astype(float)


def auc_of(positive: np.ndarray, scores: np.ndarray) -> float:
    levels = _ranked(positive, scores)
    return _curve(_counts((2, int(levels.max()) + 1), positive, levels))[0]


def roc_of(positive: np.ndarray, scores: np.ndarray, recordings: Indexes) -> Roc:
    """There must be cases of both kinds. One recording alone gives no interval."""
    levels = _ranked(positive, scores)
    auc, true_rates = _curve(_counts((2, int(levels.max()) + 1), positive, levels))
    roc = Roc(auc=round(auc, 4), true_rates=true_rates.round(3).tolist())
    names, groups = np.unique(recordings, return_inverse=True)
    if len(names) < 2:
        return roc
    levels = levels * BOOTSTRAP_LEVELS // max(BOOTSTRAP_LEVELS, int(levels.max()) + 1)
    counts = _counts((len(names), 2, BOOTSTRAP_LEVELS), groups, positive, levels)
    chances = np.full(len(names), 1 / len(names))
    draws = np.random.default_rng(0).multinomial(len(names), chances, RESAMPLES)
    resampled = [_curve(c) for c in np.tensordot(draws, counts, 1) if c.sum(axis=1).all()]
    aucs, curves = zip(*resampled, strict=True)
    low, high = np.percentile(curves, PERCENTILES, axis=0).round(3).tolist()
    interval = tuple(np.percentile(aucs, PERCENTILES).round(4).tolist())
    return roc.model_copy(update={"auc_interval": interval, "band": (low, high)})
