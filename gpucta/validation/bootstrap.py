"""Bootstrap intervals for the figures of a confusion table, and the comparison of a model with chance."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from gpucta.data.sample import Sample
from gpucta.oda.performance import Confusion, Performance
from gpucta.runtime import Runtime
from gpucta.tree.validity import AgainstChance, Bootstrap, Interval, Intervals, Outcome
from gpucta.validation.plan import ValidationPlan
from gpucta.validation.predictions import Predictions
from gpucta_kernels.arrays import Floats
from gpucta_kernels.cpu.resampling import ACTUAL, PREDICTED, RIGHT, Pairs, resample
from gpucta_kernels.streams import mixed

_WHOLE_STREAM, _MODEL_STREAM, _CHANCE_STREAM = 0xB001, 0xB002, 0xB003
_NO_PADDING = np.zeros((0, 2))


def judged(
    predictions: Predictions, sample: Sample, classic: bool, plan: ValidationPlan, runtime: Runtime, repeats: int = 1
) -> Outcome:
    """The outcome of some predictions, with the bootstrap that the plan asks for."""
    outcome = predictions.outcome(sample, classic)
    if outcome.performance is None or not plan.resamples or not outcome.performance.counts.total:
        return outcome
    pairs = _pairs(predictions.counted(classic), sample)
    return replace(outcome, bootstrap=_bootstrap(pairs, outcome.performance, repeats, plan, runtime))


def _pairs(predictions: Predictions, sample: Sample) -> Pairs:
    """A unit is a group, or else a row with its prediction from every repeat."""
    units = predictions.rows if sample.groups is None else sample.groups[predictions.rows]
    order = np.argsort(units, kind="stable")
    rows, starts = predictions.rows[order], np.flatnonzero(np.diff(units[order], prepend=-1, append=-1))
    weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows] / sample.weights.max()
    return Pairs(sample.y[rows], predictions.answers[order], weights, starts)


def _bootstrap(pairs: Pairs, observed: Performance, repeats: int, plan: ValidationPlan, runtime: Runtime) -> Bootstrap:
    units, sizes = len(pairs.starts) - 1, np.array(observed.counts.actual)
    mean_weights = np.bincount(pairs.actual, pairs.weights, len(sizes)) / np.maximum(sizes, 1)
    padding = repeats * np.column_stack([sizes > 0, mean_weights])

    def totals(stream: int, draws: int, apart: bool = False, padding: Floats = _NO_PADDING) -> Floats:
        with np.errstate(over="ignore"):
            key = mixed(plan.seed, stream)
        return resample(pairs, len(sizes), draws, apart, padding, key, plan.resamples, runtime.threads)

    whole, half = totals(_WHOLE_STREAM, units, padding=padding), (units + 1) // 2
    model, chance = totals(_MODEL_STREAM, half)[..., 1], totals(_CHANCE_STREAM, half, apart=True)[..., 1]
    weighted = observed.weighted
    return Bootstrap(
        resamples=plan.resamples,
        confidence=plan.confidence,
        counts=_intervals(whole[..., 0], plan.confidence, observed.counts),
        weighted=None if weighted is None else _intervals(whole[..., 1], plan.confidence, weighted),
        against_chance=AgainstChance(_intervals(model, plan.confidence), _intervals(chance, plan.confidence)),
    )


def resampled_figures(totals: Floats) -> Floats:
    """The figures that `Confusion` gives, for many tables at once: a row for each, and NaN where undefined."""
    actual, predicted, right = totals[..., ACTUAL], totals[..., PREDICTED], totals[..., RIGHT]
    classes = right.shape[1]
    with np.errstate(invalid="ignore"):
        by_class = [100 * right / actual, 100 * right / predicted]
        overall = [(figures.sum(axis=1) - 100) / (classes - 1) for figures in by_class]
        return np.column_stack([*overall, 100 * right.sum(axis=1) / actual.sum(axis=1), *by_class])


def figures_of(table: Confusion) -> Sequence[float | None]:
    """In the order of `resampled_figures`."""
    return (table.ess, table.esp, table.pac, *table.sensitivities, *table.predictive_values)


def _intervals(totals: Floats, confidence: float, observed: Confusion | None = None) -> Intervals:
    """Percentile intervals, over the resamples in which each figure is defined. They reach the `observed` figure."""
    found = [_percentiles(column, confidence) for column in np.sort(resampled_figures(totals).T)]
    if observed is not None:
        found = [
            None if ends is None or figure is None else Interval(min(ends.low, figure), max(ends.high, figure))
            for ends, figure in zip(found, figures_of(observed), strict=True)
        ]
    ess, esp, pac, *by_class = found
    classes = len(by_class) // 2
    return Intervals(
        ess=ess, esp=esp, pac=pac, sensitivities=tuple(by_class[:classes]), predictive_values=tuple(by_class[classes:])
    )


def _percentiles(ascending: Floats, confidence: float) -> Interval | None:
    known = ascending[~np.isnan(ascending)]
    outside = int((len(known) - 1) * (100 - confidence) / 200)
    return Interval(*known[[outside, -1 - outside]].round(12).tolist()) if len(known) else None
