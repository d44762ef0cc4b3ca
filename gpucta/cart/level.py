"""One level of a growing tree: each node's best split, its surrogates, and the side of each row."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpucta.data.sample import Sample
from gpucta.tree.model import Split, Surrogate
from gpucta.tree.risk import TIE
from gpucta.tree.settings import CartSettings
from gpucta_kernels.agreement import NO_SIDE
from gpucta_kernels.arrays import Array, Flags, Floats, Ints
from gpucta_kernels.cpu import frontier as kernels
from gpucta_kernels.cpu.frontier import Found, Frontier, Placed
from gpucta_kernels.impurity import Response


class Search(NamedTuple):
    """What every level of one sample's trees needs. Weights and masses have a mean of 1."""

    sample: Sample
    settings: CartSettings
    threads: int
    weights: Floats
    masses: Floats  # Weights, as altered by priors and costs.
    logs: Floats
    categories: int  # The most that an attribute has.
    cutpoint: Callable[[float, float], float]


class StandIns(NamedTuple):
    """Surrogates. `attributes` is (ranks, nodes), with -1 where a node has no more."""

    found: Found
    attributes: Ints
    agreements: Floats  # (attributes, nodes)
    adjusted: Floats


class Level:
    def __init__(self, search: Search, frontier: Frontier, means: Array) -> None:
        """`means` has each node's mean of a numeric target, which is taken off so that sums keep their digits."""
        self._search, self.frontier = search, frontier
        self.sizes = frontier.starts[1:] - frontier.starts[:-1]
        self.y, self.weights = search.sample.y[frontier.rows], search.weights[frontier.rows]
        masses = search.masses[frontier.rows]
        classes = len(search.sample.classes)
        entropy = classes > 0 and search.settings.criterion == "entropy"
        by_class = entropy or classes > 2
        # With two classes, the Gini index is twice the variance of a 0/1 target.
        self.gain_unit = 2.0 if classes and not by_class else 1.0
        values = 1 if by_class else self.y if classes else self.y - means.repeat(self.sizes)
        loads = np.empty((len(masses), 2))
        loads[:, 0], loads[:, 1] = masses * values, masses
        slots = self.y.astype(np.int32) if by_class else np.zeros(len(masses), np.int32)
        self._response = Response(slots, loads, classes if by_class else 1, entropy, search.logs)
        self.slacks = TIE * self._by_node(masses if classes else loads[:, 0] * values)

    @cached_property
    def found(self) -> Found:
        search = self._search
        least = search.settings.min_leaf
        return kernels.best_splits(self.frontier, self._response, self.slacks, least, search.categories, search.threads)

    def best(self, precedence: Ints) -> tuple[Ints, Flags]:
        """The attribute that splits each node, or -1; and (attributes, nodes), those that do as well."""
        return _winners(self.found.scores, self.slacks, precedence)

    def place(self, found: Found, attributes: Ints, placed: Placed | None = None) -> Placed:
        placed = placed or Placed.none(self.frontier)
        kernels.place_rows(self.frontier, found, attributes, self.weights, placed)
        return placed

    def given(self, branches: Array) -> Placed:
        """The sides of a split made by hand. A row with none has the branch -1."""
        sides = np.where(branches < 0, NO_SIDE, branches).astype(np.int8)
        return Placed(sides, self._by_node((branches < 0).astype(np.int64)), self._by_node(self._votes(sides)))

    def gains(self, placed: Placed) -> Floats:
        return kernels.side_gains(self.frontier, self._response, placed.sides)

    def stand_ins(self, primaries: Ints, placed: Placed, wanted: Flags, precedence: Ints, most: int) -> StandIns:
        """Up to `most` surrogates at each wanted node, among those that do better than following the majority."""
        votes = self._votes(placed.sides)
        totals = np.maximum(self._by_node(np.abs(votes)), 1e-300)
        majorities, slacks = (totals + np.abs(placed.leads)) / 2, TIE * totals
        found = kernels.best_surrogates(self.frontier, votes, placed.leads, slacks, wanted, self._search.threads)
        nodes = np.arange(len(primaries))
        found.scores[primaries, nodes] = 0
        if self._search.settings.like_rpart:  # It passes over a grouping that misplaces fewer than two rows.
            found.scores[(self.frontier.shelves >= 0)[:, None] & (totals - found.scores < 1.5)] = 0
        margins = found.scores - majorities
        merits = np.where(margins > slacks, margins, 0)
        if self._search.settings.surrogate_rank == "improvement":
            slacks = self.slacks
            for j in np.flatnonzero(merits.any(axis=1)):
                gains = self.gains(self.place(found, np.where(merits[j] > 0, j, -1)))
                merits[j] = np.where(merits[j] > 0, gains + 2 * slacks, 0)
        ranks = []
        while len(ranks) < most and (best := _winners(merits, slacks, precedence)[0]).max() >= 0:
            ranks.append(best)
            merits[best, nodes] = 0
        adjusted = margins / np.maximum(totals - majorities, 1e-300)
        return StandIns(found, np.array(ranks, np.int64).reshape(-1, len(nodes)), found.scores / totals, adjusted)

    def surrogates(self, stand_ins: StandIns) -> list[list[Surrogate]]:
        """Those of each node, in rank order."""
        ranks, nodes = np.nonzero(stand_ins.attributes >= 0)
        chosen = stand_ins.attributes[ranks, nodes], nodes
        figures = (
            array[chosen].tolist() for array in (stand_ins.found.flips, stand_ins.agreements, stand_ins.adjusted)
        )
        lists: list[list[Surrogate]] = [[] for _ in self.sizes]
        for node, surrogate in zip(
            nodes.tolist(), map(Surrogate, self.splits(stand_ins.found, *chosen), *figures), strict=True
        ):
            lists[node].append(surrogate)
        return lists

    def splits(self, found: Found, attributes: Ints, nodes: Ints) -> list[Split]:
        """The splits found for these pairs of attribute and node, in terms of values."""
        frontier, x = self.frontier, self._search.sample.x
        starts = frontier.starts[nodes]
        ends = starts + found.places[attributes, nodes]
        neighbours = frontier.orders[attributes, [ends - 1, np.where(frontier.shelves[attributes] < 0, ends, starts)]]
        below, above = x[attributes, frontier.rows[neighbours >> 2]].tolist()
        shelves = frontier.shelves.tolist()
        return [
            Split(attribute=j, cuts=(self._search.cutpoint(low, high),))
            if shelves[j] < 0
            else self._grouping(j, found.ways[shelves[j], start:end])
            for j, low, high, start, end in zip(
                attributes.tolist(), below, above, starts.tolist(), ends.tolist(), strict=True
            )
        ]

    def _grouping(self, attribute: int, ways: Array) -> Split:
        groups: tuple[list[int], ...] = ([], [], [])
        codes = self._search.sample.x[attribute, self.frontier.rows[ways >> 2]]
        for code, way in zip(codes.tolist(), ways.tolist(), strict=True):
            groups[way & 3].append(int(code))
        return Split(attribute=attribute, groups=(tuple(groups[0]), tuple(groups[1])))

    def _votes(self, sides: Array) -> Floats:
        return _SIGNS.take(sides) * self.weights

    def _by_node(self, amounts: Array) -> Array:
        return np.add.reduceat(amounts, self.frontier.starts[:-1])


_SIGNS = np.array([1.0, -1.0, 0.0])


def _winners(scores: Floats, slacks: Floats, precedence: Ints) -> tuple[Ints, Flags]:
    best = scores.max(axis=0)
    tied = (scores >= best - slacks) & (scores > 0)
    first = np.where(tied, precedence[:, None], len(precedence)).argmin(axis=0)
    return np.where(best > 0, first, -1), tied
