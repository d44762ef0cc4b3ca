"""Null distributions of the best criterion, drawn on threads or on a GPU."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpucta.oda.cells import Cells
from gpucta.oda.problem import Problem
from gpucta.runtime import Advance, Runtime
from gpucta_kernels.arrays import Array, Floats, Ints, Word
from gpucta_kernels.cpu.several_permutations import lanes_for, permuted_criteria
from gpucta_kernels.cpu.threads import LARGEST_PIECE, SMALLEST_PIECE, spread
from gpucta_kernels.several_classes.dealing import CELLS, CLASSES, PAIRS, ROWS, Deck, hand_for
from gpucta_kernels.several_classes.graph import EXACT_TOLERANCE, Graph
from gpucta_kernels.several_classes.permutations import SHORT_RANGE
from gpucta_kernels.streams import mixed

# Past this many rows in the average level, drawing a whole cell is quicker than dealing its rows.
_ROWS_IN_A_CELL_DRAW = 500
# Past this many rows the null distribution is so narrow that 16 bits leave too much in doubt.
_MOST_SHORT_ROWS = 4000
_SINGLE_RANGE = 2.0**23
_STEP_NANOSECONDS = 0.4  # Of the two-class walk, in which Runtime measures work.
_LONGEST_CALL = 1e9  # Nanoseconds.
_MOST_REMEMBERED = 1 << 23
_GROUP_LANES, _MOST_GROUP_CELLS = 64, 1 << 21


class Memory(dict[tuple[object, ...], Floats]):
    """Attributes with one pattern of ties, such as all that have none, share a null distribution."""

    cells = 0

    def keep(self, key: tuple[object, ...], criteria: Floats, levels: int) -> None:
        if self.cells + len(criteria) + levels <= _MOST_REMEMBERED:
            self.cells += len(criteria) + levels
            self[key] = criteria


class Precision(NamedTuple):
    real: type
    unit: float = 1.0  # What criteria are multiplied by, to fill its range.
    doubt: float = 0.0  # A bound on their error.


class Null:
    """Few bits are several times quicker than many. The permutations that they leave in doubt are done again."""

    def __init__(self, problem: Problem, classes_alone: bool, seed: int, runtime: Runtime, memory: Memory) -> None:
        self.problem, self.graph, self.seed, self.runtime, self.memory = problem, problem.graph, seed, runtime, memory
        groups = zip(problem.cells.by_group.values(), problem.scaling[0], strict=True)
        self.decks = [_deck(cells, scales, classes_alone, problem.priors == "weighted") for cells, scales in groups]

    @property
    def nanoseconds(self) -> float:
        """About how long one permutation takes one core."""
        return sum(_nanoseconds(self.graph, deck) for deck in self.decks)

    def reaching(self, floors: Floats, indices: Ints, advance: Advance) -> Ints:
        """How many of these consecutive permutations reach each of the ascending floors."""
        problem, (deck,) = self.problem, self.decks
        quick = _quick_precision(self.graph, deck, problem.scaling[1])
        rules = problem.categorical, problem.direction, problem.degen
        key = *rules, deck.totals.tobytes(), deck.sizes.tobytes(), deck.scales.tobytes(), int(indices[0]), len(indices)
        if (criteria := self.memory.get(key)) is None:
            criteria = self._criteria(indices, quick, advance)
            if not len(deck.weights):
                self.memory.keep(key, criteria, len(deck.sizes))
        unsure = (criteria >= floors[0] - quick.doubt) & (criteria <= floors[-1] + quick.doubt)
        if quick.doubt and unsure.any():
            criteria = criteria.copy()
            criteria[unsure] = self._criteria(indices[unsure], Precision(np.float64), lambda _: None)
        return (criteria >= floors[:, None]).sum(axis=1)

    def _criteria(self, indices: Ints, precision: Precision, advance: Advance) -> Floats:
        graph, deck, real = self.graph, self.decks[0], precision.real
        deck, key = deck._replace(scales=deck.scales * precision.unit), self._key(deck.mode)
        if self.runtime.choose_gpu(self.nanoseconds * len(indices) / _STEP_NANOSECONDS):
            from gpucta_kernels.cuda.several_permutations import permuted_criteria as on_card

            return on_card(graph, deck, key, indices, real, advance) / precision.unit
        lanes = lanes_for(graph, deck, real)
        share = min(max(self.nanoseconds * len(indices) / self.runtime.threads, SMALLEST_PIECE), LARGEST_PIECE)
        size = -int(-share / self.nanoseconds // lanes) * lanes
        while size > 32 and size * self.nanoseconds > _LONGEST_CALL:
            size //= 2
        found = self._spread(lambda part: permuted_criteria(graph, deck, key, part, real), indices, size, advance)
        return found / precision.unit

    def _key(self, *parts: int) -> Word:
        key = np.uint64(self.seed)
        with np.errstate(over="ignore"):
            for part in parts:
                key = mixed(key, part)
        return key

    def _spread(self, work: Callable[[Ints], Array], indices: Ints, size: int, advance: Advance) -> Array:
        parts = [indices[first : first + size] for first in range(0, len(indices), size)]
        results = []
        for result in spread(work, parts, self.runtime.threads):
            results.append(result)
            advance(len(result))
        return np.concatenate(results)


class GroupNull(Null):
    """GEN permutes within each group. Its search branches too unevenly for vector lanes, or for a GPU."""

    @property
    def nanoseconds(self) -> float:
        views, levels = len(self.decks) + 1, len(self.problem.cells.values)
        return super().nanoseconds + 3.0 * views * levels * (len(self.graph.steps) + len(self.graph.ends))

    def reaching(self, floors: Floats, indices: Ints, advance: Advance) -> Ints:
        from gpucta.oda.searching import TooHard, search_space
        from gpucta_kernels.cpu.several_search import deal_group, find_each

        shape = (len(self.decks) + 1, *self.problem.cells.counts.shape)
        keys = [self._key(deck.mode, group) for group, deck in enumerate(self.decks)]

        def reached(part: Ints) -> Ints:
            gains, found = np.zeros((len(part), *shape)), np.zeros((len(part), len(floors)), np.int64)
            for group, (deck, key) in enumerate(zip(self.decks, keys, strict=True)):
                deal_group(deck, key, part, hand_for(deck, len(part), np.float64), gains, group)
            gains[:, -1] = gains[:, :-1].mean(axis=1)
            find_each(self.graph, gains, floors, search_space(self.problem, shape[0], 1), found)
            if found.min() < 0:
                raise TooHard
            return found

        size = int(np.clip(_MOST_GROUP_CELLS // np.prod(shape), 1, _GROUP_LANES))
        return self._spread(reached, indices, size, advance).sum(axis=0)


def by_cells(cells: Cells) -> bool:
    return cells.weight is None and cells.rows > _ROWS_IN_A_CELL_DRAW * len(cells.values)


def _deck(cells: Cells, scales: Floats, classes_alone: bool, by_weight: bool) -> Deck:
    totals, sizes = cells.counts[-1].astype(np.int64), cells.sizes
    if cells.weight is None:
        return Deck(CELLS if by_cells(cells) else ROWS, totals, sizes, scales, np.empty(0), False)
    # In units of the largest weight, so that single precision can hold the scales.
    largest = cells.weight.max()
    weights, scales = cells.weight / largest, scales * largest
    if not classes_alone:
        return Deck(PAIRS, totals, sizes, scales, weights, False)
    weights = weights[np.lexsort((weights, cells.level))]
    return Deck(CLASSES, totals, sizes, scales * cells.sums[-1] / largest if by_weight else scales, weights, by_weight)


def _nanoseconds(graph: Graph, deck: Deck) -> float:
    classes, levels, rows = len(deck.totals), len(deck.sizes), int(deck.totals.sum())
    row = {ROWS: 0.3 + 0.05 * classes, PAIRS: 3 + 0.5 * classes, CLASSES: 1 + 0.5 * classes}
    dealing = 100.0 * levels * classes if deck.mode == CELLS else rows * row[deck.mode]
    return 10 + dealing + 0.07 * levels * (len(graph.steps) + classes)


def _quick_precision(graph: Graph, deck: Deck, tolerance: float) -> Precision:
    """Each interval of a rule brings a few roundings, of numbers no larger than a perfect rule's criterion."""
    if deck.mode == PAIRS:
        perfect = float(np.repeat(deck.scales, deck.totals) @ deck.weights)
    elif deck.mode == CLASSES:
        perfect = float(deck.scales.sum() if deck.rescaled else deck.scales.max() * deck.weights.sum())
    else:
        perfect = float(deck.scales @ deck.totals)
    classes, whole = len(deck.totals), tolerance == EXACT_TOLERANCE and not len(deck.weights)
    branching = len(graph.steps) > 4 * classes
    if graph.ordered and branching and deck.totals.sum() <= _MOST_SHORT_ROWS:
        if whole and perfect <= SHORT_RANGE:
            return Precision(np.int16)
        return Precision(np.int16, SHORT_RANGE / perfect, (classes + 1) * perfect / SHORT_RANGE)
    if not graph.ordered or (len(deck.weights) and not branching):  # Dealing takes the time.
        return Precision(np.float64)
    if whole and perfect <= _SINGLE_RANGE:
        return Precision(np.float32)
    return Precision(np.float32, 1 / perfect, 4 * classes * perfect / _SINGLE_RANGE)
