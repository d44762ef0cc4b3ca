"""Sampled p for any number of classes: how often the best rule on permuted data does as well as the one found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from gpucta.oda.cells import Cells
from gpucta.oda.problem import Problem
from gpucta.oda.significance import PValue
from gpucta.oda.stopping import deciding_hits, looks
from gpucta.runtime import Runtime
from gpucta_kernels.arrays import Floats, Ints, Word
from gpucta_kernels.cpu.oda_permutations import LANES, permuted_criteria
from gpucta_kernels.cpu.threads import LARGEST_PIECE, SMALLEST_PIECE, spread
from gpucta_kernels.oda_dealing import CELLS, CLASSES, PAIRS, ROWS, Deck, hand_for
from gpucta_kernels.oda_graph import EXACT_TOLERANCE, Graph
from gpucta_kernels.streams import mixed

# Past this many rows in the average level, drawing a whole cell is quicker than dealing its rows.
ROWS_IN_A_CELL_DRAW = 500
_STEP_NANOSECONDS = 0.4  # Of the two-class walk, in which Runtime measures work.
_LONG_NANOSECONDS = 1e9
_MOST_DRAWS_AT_ONCE = 1 << 20
_MOST_REMEMBERED = 1 << 23
_MOST_GROUP_CELLS = 1 << 22
_SINGLE_DIGITS = 2.0**24

Counter = Callable[[Ints], Ints]  # For some permutations, how many reach each of the floors.


@dataclass
class Sampler:
    """It ends a test once p < `target` is `stop` percent certain. `adjust` counts ties as half."""

    runtime: Runtime
    seed: int
    iterations: int
    stop: float | None = None
    target: float = 0.0
    adjust: bool = False
    _nulls: dict[tuple[object, ...], Floats] = field(default_factory=dict)

    def p(self, problem: Problem, observed: float, classes_alone: bool = False) -> PValue:
        """With `classes_alone`, weights stay with the attribute's values instead of moving with the class."""
        scales, tolerance = problem.scaling
        floors = np.array([observed - tolerance, observed + tolerance][: 1 + self.adjust])
        groups = zip(problem.cells.by_group.values(), scales, strict=True)
        decks = [_deck(cells, scale, classes_alone, problem.priors == "weighted") for cells, scale in groups]
        cost = sum(_nanoseconds(problem.graph, deck) for deck in decks)
        if problem.cells.group is None:
            count = self._counter(problem.graph, decks[0], floors, tolerance, cost)
        else:
            cost += 3.0 * (len(decks) + 1) * (len(problem.graph.steps) + len(problem.graph.ends)) * len(decks[0].sizes)
            count = self._group_counter(problem, decks, floors, cost)
        at_once = int(np.clip(_LONG_NANOSECONDS * self.runtime.threads / cost, LANES * 64, _MOST_DRAWS_AT_ONCE))
        ends = looks(self.iterations) if self.stop and self.target else [self.iterations]
        hits = 0.0
        long = cost * self.iterations > _LONG_NANOSECONDS
        with self.runtime.progress.task_if(long, "Permutations", self.iterations) as self._advance:
            for first, draws in pairwise([0, *ends]):
                for begin in range(first, draws, at_once):
                    hits += float(count(np.arange(begin, min(begin + at_once, draws))).mean())
                if hits <= deciding_hits(draws, self.target, self.stop)[0]:
                    break
        return PValue((hits + 1) / (draws + 1), "sampled", hits if self.adjust else int(hits), draws)

    def _key(self, *parts: int) -> Word:
        key = np.uint64(self.seed)
        with np.errstate(over="ignore"):
            for part in parts:
                key = mixed(key, part)
        return key

    def _counter(self, graph: Graph, deck: Deck, floors: Floats, tolerance: float, cost: float) -> Counter:
        """Single precision is twice as quick. The few permutations that it leaves in doubt are done again in double."""
        key = self._key(deck.mode)
        on_gpu = self.runtime.choose_gpu(cost * self.iterations / _STEP_NANOSECONDS)
        doubt = _single_precision_error(graph, deck, tolerance)
        null = (id(graph), deck.totals.tobytes(), deck.sizes.tobytes(), deck.scales.tobytes())

        def criteria(indices: Ints, real: type, shown: bool) -> Floats:
            if on_gpu:
                from gpucta_kernels.cuda.oda_permutations import permuted_criteria as on_card

                return on_card(graph, deck, key, indices, real, self._advance if shown else lambda _: None)
            return self._spread(lambda part: permuted_criteria(graph, deck, key, part, real), indices, cost, shown)

        def count(indices: Ints) -> Ints:
            # Attributes with the same pattern of ties, such as all that have none, share one null distribution.
            batch = (*null, int(indices[0]), len(indices))
            if (rough := self._nulls.get(batch)) is None:
                rough = criteria(indices, np.float32, True)
                if not len(deck.weights) and len(self._nulls) * (len(indices) + len(deck.sizes)) < _MOST_REMEMBERED:
                    self._nulls[batch] = rough
            if (unsure := (rough > floors[0] - doubt) & (rough < floors[-1] + doubt) & (doubt > 0)).any():
                rough = rough.copy()
                rough[unsure] = criteria(indices[unsure], np.float64, False)
            return (rough >= floors[:, None]).sum(axis=1)

        return count

    def _group_counter(self, problem: Problem, decks: Sequence[Deck], floors: Floats, cost: float) -> Counter:
        """GEN permutes within each group. Its search branches too unevenly for lanes, or for a GPU."""
        from gpucta.oda.searching import TooHard, search_space
        from gpucta_kernels.cpu.oda_search import deal_group, reach_floors

        shape = (len(decks) + 1, *problem.cells.counts.shape)

        def reached(indices: Ints) -> Ints:
            gains, result = np.zeros((len(indices), *shape)), np.empty((len(indices), len(floors)), np.int64)
            for group, deck in enumerate(decks):
                hand = hand_for(deck, len(indices), np.float64)
                deal_group(deck, self._key(deck.mode, group), indices, hand, gains, group)
            reach_floors(problem.graph, gains, floors, search_space(problem, shape[0], 1), result)
            if result.min() < 0:
                raise TooHard
            return result

        most = int(np.clip(_MOST_GROUP_CELLS // np.prod(shape), 1, LANES))
        return lambda indices: self._spread(reached, indices, cost, True, most).sum(axis=0)

    def _spread(self, work: Callable[[Ints], Floats], indices: Ints, cost: float, shown: bool, size: int = 0) -> Floats:
        if not size:
            share = np.clip(cost * len(indices) / self.runtime.threads, SMALLEST_PIECE, LARGEST_PIECE)
            size = -int(-share / cost // LANES) * LANES
        parts = [indices[first : first + size] for first in range(0, len(indices), size)]
        results = []
        for result in spread(work, parts, self.runtime.threads):
            results.append(result)
            self._advance(len(result) * shown)
        return np.concatenate(results)


def _deck(cells: Cells, scales: Floats, classes_alone: bool, by_weight: bool) -> Deck:
    totals, sizes = cells.counts[-1].astype(np.int64), cells.sizes
    if cells.weight is None:
        return Deck(CELLS if by_cells(cells) else ROWS, totals, sizes, scales, np.empty(0), False)
    if not classes_alone:
        return Deck(PAIRS, totals, sizes, scales, cells.weight, False)
    weights = cells.weight[np.lexsort((cells.weight, cells.level))]
    return Deck(CLASSES, totals, sizes, scales * cells.sums[-1] if by_weight else scales, weights, by_weight)


def by_cells(cells: Cells) -> bool:
    return cells.weight is None and cells.rows > ROWS_IN_A_CELL_DRAW * len(cells.values)


def _nanoseconds(graph: Graph, deck: Deck) -> float:
    """About how long one permutation takes one core."""
    classes, levels, rows = len(deck.totals), len(deck.sizes), int(deck.totals.sum())
    row = {ROWS: 0.3 + 0.05 * classes, PAIRS: 3 + 0.5 * classes, CLASSES: 1 + 0.5 * classes}
    dealing = 100.0 * levels * classes if deck.mode == CELLS else rows * row[deck.mode]
    return 10 + dealing + 0.1 * levels * (len(graph.steps) + classes)


def _single_precision_error(graph: Graph, deck: Deck, tolerance: float) -> float:
    """A bound on the error of a criterion. Each run of levels in a rule brings a few roundings of at most `perfect`."""
    if deck.mode == PAIRS:
        perfect = float(np.repeat(deck.scales, deck.totals) @ deck.weights)
    elif deck.mode == CLASSES:
        perfect = float(deck.scales.sum() if deck.rescaled else deck.scales.max() * deck.weights.sum())
    else:
        perfect = float(deck.scales @ deck.totals)
        if tolerance == EXACT_TOLERANCE and perfect < _SINGLE_DIGITS / 2:
            return 0.0
    runs = len(deck.totals) + (0 if graph.ordered else len(deck.sizes))
    return 8 * runs * perfect / _SINGLE_DIGITS
