"""Grow a tree, cross-validate its whole sequence of subtrees, and choose one."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import Struct

from gpucta.data.folds import make_folds
from gpucta.data.sample import Sample
from gpucta.errors import UserError
from gpucta.oda.performance import Confusion, Performance
from gpucta.runtime import Advance
from gpucta.tree.grower import Grower
from gpucta.tree.model import Tree
from gpucta.tree.risk import TIE
from gpucta.tree.sequence import typical_prices
from gpucta.tree.settings import CartSettings, ChaidSettings, Pruning
from gpucta_kernels.arrays import Array, Floats

MAX_OBSERVED_CELLS = 500_000_000  # Frequencies are written out as rows.

Grow = Callable[[Grower[Any], Advance], Tree]


class Step(Struct, frozen=True):
    """One subtree. Its complexity and its risks are shares of the root's risk."""

    complexity: float
    splits: int
    endpoints: int
    risk: float
    cv_risk: float | None = None
    cv_error: float | None = None  # The standard error of `cv_risk`.


class TreeSequence(Struct, frozen=True):
    steps: tuple[Step, ...]  # From the smallest tree to the largest.
    root_risk: float  # For each unit of weight.
    folds: int
    chosen: int

    def best(self, rule: Pruning) -> int:
        """The smallest tree with the least cross-validated risk, or within one standard error of that."""
        if rule == "none" or not self.folds:
            return len(self.steps) - 1
        risks = [step.cv_risk or 0.0 for step in self.steps]
        least = _first_within(risks, min(risks))
        return least if rule == "min" else _first_within(risks, risks[least] + (self.steps[least].cv_error or 0))


class GrownTree(Struct, frozen=True, kw_only=True):
    """What C&RT and CHAID return."""

    settings: CartSettings | ChaidSettings
    tree: Tree
    weight_name: str | None
    sequence: TreeSequence | None  # An edited tree has none until it is cross-validated.
    seconds: float

    @property
    def training(self) -> Performance | None:
        """How the tree classifies its training rows. A numeric target has `explained` instead."""
        if not self.tree.target.levels:
            return None
        ends = [self.tree.nodes[place] for place in self.tree.endpoints]
        classes = len(self.tree.target.levels)
        predicted = np.eye(classes, dtype=np.int64)[[int(node.answer) for node in ends]]
        counts = Confusion.of(np.array([node.counts for node in ends]).T @ predicted)
        weights = np.array([node.weights for node in ends]).T
        return Performance(counts, Confusion.of(weights @ predicted) if weights.size else None)

    @property
    def explained(self) -> float | None:
        """R² on the training rows."""
        nodes = self.tree.nodes
        left = sum(nodes[place].squared_error or 0 for place in self.tree.endpoints)
        return 1 - left / nodes[0].squared_error if nodes[0].squared_error else None


def observations(sample: Sample, frequencies: bool) -> tuple[Sample, Array | slice]:
    """The sample with one row for each observation, and the row that each came from."""
    repeats, weights = sample.repeats, sample.weights
    if frequencies:
        if weights is None or (weights != np.round(weights)).any():
            raise UserError(
                "Frequencies need weights that are whole numbers.", "Name the column of counts as the weight."
            )
        repeats, weights = weights if repeats is None else weights * repeats, None
    if repeats is None:
        return sample, slice(None)
    if (total := float(repeats.sum())) * (len(sample.attributes) + 4) > MAX_OBSERVED_CELLS:
        raise UserError(
            f"The frequencies add up to {total:,.0f} rows, which is too many.", "Use them as plain weights."
        )
    rows = np.repeat(np.arange(len(sample)), repeats.astype(np.int64))
    return replace(sample, weights=weights, repeats=None).take(rows), rows


def grow_whole(grower: Grower[Any], advance: Advance) -> Tree:
    return grower.grow(None, grower.settings.max_depth, advance)


def select(grower: Grower[Any], folds: Array | None = None, grow: Grow = grow_whole) -> GrownTree:
    """`folds` fixes the fold of each row; otherwise they are dealt as the settings say."""
    started = time.perf_counter()
    sample, settings = grower.sample, grower.settings
    tests = _test_rows(grower, folds)
    with grower.runtime.progress.task("Growing trees", 1 + len(tests)) as advance:
        nested = grower.nested(grow(grower, advance))
        prices = nested.steps(grower.floor)
        validated = _cross_validate(grower, tests, typical_prices(prices), grow, advance) if tests else None
    unit = nested.risks[0] or 1.0
    sizes = nested.summed(np.ones(len(nested.risks)), prices)
    splits = len(nested.prices) - np.searchsorted(np.sort(nested.prices), prices + TIE * unit, side="right")
    columns = [np.where(prices < 0, 0, prices / unit), splits, sizes.round().astype(int)]
    columns += [
        np.maximum(nested.summed(nested.risks, prices), 0) / unit,
        *(() if validated is None else validated / unit),
    ]
    steps = tuple(map(Step, *(column.tolist() for column in columns)))
    weight = len(sample) if sample.weights is None else sample.weights.sum()
    root_risk = float(nested.risks[0] / weight)
    chosen = TreeSequence(steps, root_risk, len(tests), 0).best(settings.prune)
    return GrownTree(
        settings=settings,
        tree=nested.at(prices[chosen]),
        weight_name=sample.weight_name,
        sequence=TreeSequence(steps, root_risk, len(tests), chosen),
        seconds=time.perf_counter() - started,
    )


def _test_rows(grower: Grower[Any], folds: Array | None) -> list[Array]:
    sample = grower.sample
    if folds is None:
        units = len(sample) if sample.groups is None else len(np.unique(sample.groups))
        count = min(grower.settings.folds, units)
        if count < 2:
            return []
        folds = make_folds(sample, count, grower.settings.seed)
    _, folds, sizes = np.unique(folds, return_inverse=True, return_counts=True)
    if len(folds) != len(sample) or len(sizes) < 2:
        raise UserError("Fixed folds must give each row one of at least 2 folds.")
    return np.split(np.argsort(folds, kind="stable"), np.cumsum(sizes)[:-1])


def _cross_validate(grower: Grower[Any], tests: list[Array], prices: Floats, grow: Grow, advance: Advance) -> Floats:
    """The risk of held-out rows at each price, and its standard error."""
    sample = grower.sample
    sums = np.zeros((3, len(prices)))
    for test in tests:
        training = np.ones(len(sample), np.bool_)
        training[test] = False
        nested = grower.nested(grow(grower.fold(training), advance))
        sums += nested.held_out(sample.take(test), prices * grower.share(training), grower.runtime.threads)
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    mean = sums[0] / weights.sum()
    variance = sums[2] - 2 * mean * sums[1] + mean * mean * (weights @ weights)
    return np.array([np.maximum(sums[0], 0), np.sqrt(np.maximum(variance, 0))])


def _first_within(risks: list[float], limit: float) -> int:
    return next(place for place, risk in enumerate(risks) if risk <= limit + TIE)
