"""The adjustments that need only the p-values. A NaN is no test, and stays NaN."""

import numpy as np

from gpucta_kernels.arrays import Floats, Ints


def holm_sidak(p: Floats) -> Floats:
    order, adjusted = _ascending(p), np.full(len(p), np.nan)
    with np.errstate(divide="ignore"):
        adjusted[order] = np.maximum.accumulate(-np.expm1(np.log1p(-p[order]) * np.arange(len(order), 0, -1)))
    return adjusted


def benjamini_hochberg(p: Floats) -> Floats:
    order, adjusted = _ascending(p)[::-1], np.full(len(p), np.nan)
    adjusted[order] = np.minimum.accumulate(p[order] * (len(order) / np.arange(len(order), 0, -1)))
    return adjusted


def _ascending(p: Floats) -> Ints:
    return np.argsort(p)[: np.count_nonzero(p >= 0)]
