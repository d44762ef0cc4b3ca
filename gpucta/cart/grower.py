"""Grow a C&RT tree, a level at a time."""

import math
from functools import cached_property
from typing import Self

import numpy as np
from msgspec.structs import replace

from gpucta.cart.level import Level, Search
from gpucta.data.sample import Sample
from gpucta.runtime import Advance, Runtime
from gpucta.tree.grower import Candidate, Grower
from gpucta.tree.model import Evidence, Node, Split, Surrogate, Tree
from gpucta.tree.risk import TIE, Loss, Strata
from gpucta.tree.sequence import Nested
from gpucta.tree.settings import CartSettings
from gpucta_kernels.agreement import NO_SIDE
from gpucta_kernels.arrays import Array, Flags, Floats, Ints
from gpucta_kernels.cpu.frontier import descend
from gpucta_kernels.cuts import cutpoint


class CartGrower(Grower[CartSettings]):
    method = "cart"

    def __init__(self, sample: Sample, settings: CartSettings, runtime: Runtime, loss: Loss | None = None) -> None:
        super().__init__(sample, settings, runtime, loss)
        self._whole = self.loss.strata(sample.y, sample.weights, np.zeros(len(sample), np.intp), 1)
        self.floor = -1.0 if settings.complexity < 0 else settings.complexity * float(self._whole.risks[0])
        self._needs_surrogates = np.full(len(sample.attributes), settings.surrogates > 0)
        self._cutpoint = cutpoint

    def fold(self, training: Flags) -> Self:
        part = super().fold(training)
        # Nobody reads a fold's tree, so it needs surrogates only for a split that may fail to place a row.
        part._needs_surrogates &= (self.root.lengths[:, 0] < len(self.sample)) | (self.root.shelves >= 0)
        if self.settings.like_rpart:
            part._cutpoint = _just_below_middle
        return part

    def nested(self, tree: Tree) -> Nested:
        return Nested(tree, self.loss, exact=not self.settings.like_rpart)

    def grow(self, rows: Array | None, levels: int, advance: Advance = lambda _: None) -> Tree:
        strata = self._whole if rows is None else self.loss.of_rows(self.sample, rows)
        nodes = self.loss.nodes(strata)
        if levels < 1 or not self._open(strata)[0]:
            advance(1)
            return self.tree(nodes)
        level, places, share = self._level(rows), np.zeros(1, np.int64), 1 / nodes[0].n
        for depth in range(1, levels + 1):
            first = len(nodes)
            split, sides, strata = self._split_level(level, places, nodes)
            opened = np.flatnonzero(self._open(strata)) if depth < levels else places[:0]
            advance((len(sides) - strata.sizes[opened].sum()) * share)
            if not len(opened):
                break
            sizes = np.zeros((len(places), 2), np.int64)
            sizes[split[opened >> 1], opened & 1] = strata.sizes[opened]
            frontier = descend(level.frontier, sides, sizes, self.runtime.threads)
            level, places = Level(self._search, frontier, strata.answers[opened]), first + opened
        return self.tree(nodes)

    def candidates(self, rows: Array) -> list[Candidate]:
        level = self._level(rows)
        scores = level.found.scores[:, 0]
        attributes = np.array([j for j in self.ranked(scores, level.slacks[0]) if scores[j] > 0], np.int64)
        splits = level.splits(level.found, attributes, np.zeros_like(attributes))
        return [Candidate(split, self._evidence(level, scores[split.attribute])) for split in splits]

    def evidence(self, rows: Array, split: Split, branches: Array) -> Evidence:
        level = self._level(rows)
        return self._evidence(level, max(level.gains(level.given(branches))[0], 0))

    def surrogates(self, rows: Array, split: Split, branches: Array) -> list[Surrogate]:
        """Every attribute that can stand in for a split, in rank order."""
        level, everyone = self._level(rows), len(self.sample.attributes)
        primary, wanted = np.array([split.attribute]), np.ones(1, np.bool_)
        return level.surrogates(level.stand_ins(primary, level.given(branches), wanted, self.precedence, everyone))[0]

    def _split_level(self, level: Level, places: Ints, nodes: list[Node]) -> tuple[Ints, Array, Strata]:
        """Split the nodes at these places and append their children. Return which were split, the sides, and the children."""
        attributes, tied = level.best(self.precedence)
        split = np.flatnonzero(attributes >= 0)
        sides, fallbacks, surrogates = self._sides(level, attributes)
        firsts = np.full(len(places), 2 * len(split))  # The rows of unsplit nodes are summed past the end.
        firsts[split] = np.arange(0, 2 * len(split), 2)
        weights = None if self.sample.weights is None else self.sample.weights[level.frontier.rows]
        strata = self.loss.strata(level.y, weights, firsts.repeat(level.sizes) + sides, 2 * len(split) + NO_SIDE + 1)
        strata = Strata(*(array[: 2 * len(split)] for array in strata))

        chosen = attributes[split], split
        tied[chosen] = False
        rivals: dict[int, list[int]] = {}
        for node, j in np.argwhere(tied.T).tolist():
            rivals.setdefault(node, []).append(j)
        child = len(nodes)
        for node, place, rule, gain in zip(
            split.tolist(),
            places[split].tolist(),
            level.splits(level.found, *chosen),
            level.found.scores[chosen].tolist(),
            strict=True,
        ):
            nodes[place] = replace(
                nodes[place],
                split=rule,
                children=(child, child + 1),
                surrogates=tuple(surrogates[node]) if surrogates else (),
                fallback=fallbacks[node],
                evidence=self._evidence(level, gain, tuple(rivals.get(node, ()))),
            )
            child += 2
        nodes += self.loss.nodes(strata)
        return split, sides, strata

    def _sides(self, level: Level, attributes: Ints) -> tuple[Array, list[int], list[list[Surrogate]]]:
        """Place each row by its node's split, or else by a surrogate, or else on the heavier side."""
        placed = level.place(level.found, attributes)
        fallbacks = (placed.leads < -TIE * level.sizes).view(np.int8)
        wanted = (attributes >= 0) & self._needs_surrogates[attributes]
        surrogates = []
        if wanted.any():
            stand_ins = level.stand_ins(attributes, placed, wanted, self.precedence, self.settings.surrogates)
            for rank in stand_ins.attributes:
                level.place(stand_ins.found, rank, placed)
            surrogates = level.surrogates(stand_ins)
        if placed.waiting.any():
            np.copyto(placed.sides, fallbacks.repeat(level.sizes), where=placed.sides == NO_SIDE)
        return placed.sides, fallbacks.tolist(), surrogates

    def _open(self, strata: Strata) -> Flags:
        """No branch can save more than its node's whole risk, so below the floor there is no need to look."""
        large = strata.sizes >= max(self.settings.min_split, 2 * self.settings.min_leaf)
        return large & (strata.risks > max(self.floor, 0))

    def _evidence(self, level: Level, gain: float, tied: tuple[int, ...] = ()) -> Evidence:
        return Evidence(statistic=float(gain) * level.gain_unit * self._mean_weight, tied=tied)

    def _strengths(self) -> Floats:
        return self._root_level.found.scores[:, 0]

    def _level(self, rows: Array | None) -> Level:
        if rows is None or len(rows) == len(self.sample):
            return self._root_level
        return Level(self._search, self.node_of(rows), self.loss.of_rows(self.sample, rows).answers)

    @cached_property
    def _root_level(self) -> Level:
        return Level(self._search, self.root, self._whole.answers)

    @cached_property
    def _mean_weight(self) -> float:
        return 1.0 if self.sample.weights is None else float(self.sample.weights.mean())

    @cached_property
    def _search(self) -> Search:
        sample, settings = self.sample, self.settings
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights / self._mean_weight
        masses = weights * self.loss.class_masses()[sample.y] if sample.classes else weights
        whole = np.arange(len(sample) + 1.0 if settings.criterion == "entropy" else 1.0)
        categories = max((len(each.levels or ()) for each in sample.attributes if each.categorical), default=0)
        logs = whole * np.log(np.maximum(whole, 1))
        return Search(sample, settings, self.runtime.threads, weights, masses, logs, max(categories, 1), self._cutpoint)


def _just_below_middle(below: float, above: float) -> float:
    """rpart sends a value at the very midpoint to the right."""
    return max(math.nextafter(below / 2 + above / 2, below), below)
