"""Proven upper bounds on two-class p-values, which spare a large, clear effect its permutations.

Each is a union over the rules of Serfling's (1974) inequality: the sum of s values drawn without
replacement from n, whose range is r, exceeds its mean by g with a chance of at most
exp(-2 g² / (r² s (1 - (s - 1) / n))).
"""

import math

import numpy as np

from gpucta_kernels.arrays import Flags, Floats
from gpucta_kernels.two_class.trials import BLOCKS, LENGTH, ONES, SCALE0, SCALE1, THRESHOLD

# A p that is proven to be below this is given as its bound.
NEGLIGIBLE = 1e-10
_SMALLEST = 1e-300


def unweighted_bounds(specs: Floats, categorical: Flags) -> Floats:
    rows, ones, scale0, scale1 = specs[:, LENGTH], specs[:, ONES], specs[:, SCALE0], specs[:, SCALE1]
    # On average no rule scores more than the larger class total. Each further 1 on its side adds both scales.
    gap = (specs[:, THRESHOLD] - np.maximum(scale0 * (rows - ones), scale1 * ones)) / (scale0 + scale1)
    log_tail = _log_tail(gap, np.minimum(ones, rows - ones), rows)
    return _chance(_log_rules(specs[:, BLOCKS], categorical) + log_tail)


def weighted_bound(
    spec: Floats, categorical: bool, weights: Floats, labels: Flags, alone: bool, rescaled: bool
) -> float:
    """For class and weight permuted together or, with `alone`, for the class permuted among fixed weights."""
    rows, total, heaviest = len(weights), weights.sum(), weights.max()
    fewer = min(spec[ONES], rows - spec[ONES])
    total0, total1 = spec[SCALE0] * weights[~labels].sum(), spec[SCALE1] * weights[labels].sum()
    rules = _log_rules(spec[BLOCKS], categorical)
    if not alone:
        span = spec[SCALE0] * weights[~labels].max() + spec[SCALE1] * weights[labels].max()
        return float(_chance(rules + _log_tail((spec[THRESHOLD] - max(total0, total1)) / span, (rows + 1) / 2, rows)))
    share = total * fewer / rows  # The mean weight of the smaller class.
    if not rescaled:
        return float(_chance(rules + _log_tail((spec[THRESHOLD] - (total - share)) / (2 * heaviest), fewer, rows)))
    # WESS times both class totals is a sum over the smaller class, whose total is seldom a quarter off its mean.
    gap = (spec[THRESHOLD] / total0 - 1) * 0.75 * share * (1 - 0.75 * share / total)
    lopsided = math.log(2) + _log_tail(share / 4 / heaviest, fewer, rows)
    return float(_chance(np.logaddexp(rules + _log_tail(gap / heaviest, fewer, rows), lopsided)))


def _log_tail(gap: Floats | float, drawn: Floats | float, rows: Floats | float) -> Floats:
    return -2 * np.maximum(gap, 0) ** 2 / (drawn * (1 - (drawn - 1) / rows))


def _log_rules(blocks: Floats, categorical: Flags | bool) -> Floats:
    return np.where(categorical, blocks * math.log(2), np.log(2 * blocks))


def _chance(log: Floats) -> Floats:
    return np.exp(np.clip(log, math.log(_SMALLEST), 0))
