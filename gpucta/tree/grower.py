"""What growing a C&RT tree and a CHAID tree have in common."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar, Generic, Literal, Self, TypeVar

import numpy as np
from msgspec import Struct

from gpucta.data.sample import Sample
from gpucta.oda.significance import PValue
from gpucta.runtime import Advance, Runtime
from gpucta.tree.model import Evidence, Node, Split, Tree
from gpucta.tree.risk import Loss
from gpucta.tree.sequence import Nested
from gpucta.tree.settings import GrowthSettings
from gpucta_kernels.arrays import Array, Flags, Floats, Ints
from gpucta_kernels.cpu.frontier import Frontier, within
from gpucta_kernels.cpu.groupings import Bins, Groupings, best_groupings
from gpucta_kernels.cpu.orders import sort_orders
from gpucta_kernels.merging import F_TEST, PEARSON, Rules

MethodSettings = TypeVar("MethodSettings", bound=GrowthSettings)


class Candidate(Struct, frozen=True):
    """The best split of one attribute at a node. Growth would take the first that is `admitted`."""

    split: Split
    evidence: Evidence
    admitted: bool = True


class Grower(ABC, Generic[MethodSettings]):
    """Grows trees, or branches, on one sample. `rows` are always ascending row numbers of that sample."""

    method: ClassVar[Literal["cart", "chaid"]]

    def __init__(self, sample: Sample, settings: MethodSettings, runtime: Runtime, loss: Loss | None = None) -> None:
        self.sample, self.settings, self.runtime = sample, settings, runtime
        self.loss = loss or Loss(sample, settings)
        self.floor = -1.0  # A split that saves no more risk than this is pruned away.

    @abstractmethod
    def grow(self, rows: Array | None, levels: int, advance: Advance = lambda _: None) -> Tree:
        """The unpruned tree of these rows, or of all. The amounts passed to `advance` add up to at most 1."""

    @abstractmethod
    def candidates(self, rows: Array) -> list[Candidate]:
        """The best split of each attribute that has one, best first."""

    @abstractmethod
    def evidence(self, rows: Array, split: Split, branches: Array) -> Evidence:
        """The figures of a split that was made by hand. `branches` has each row's, or -1."""

    @abstractmethod
    def _strengths(self) -> Floats:
        """How good each attribute's best split of the whole sample is; higher is better."""

    def fold(self, training: Flags) -> Self:
        """The grower of a part of the sample. It keeps the priors, and a floor in proportion to its weight."""
        part = type(self)(self.sample.take(np.flatnonzero(training)), self.settings, self.runtime, self.loss)
        part.floor = self.floor * self.share(training)
        root = within(self.root, training, self.runtime.threads)
        part.root = root._replace(rows=np.arange(len(root.rows), dtype=np.int32))
        return part

    def nested(self, tree: Tree) -> Nested:
        return Nested(tree, self.loss)

    def share(self, rows: Flags) -> float:
        return float(np.average(rows, weights=self.sample.weights))

    @cached_property
    def root(self) -> Frontier:
        sample = self.sample
        orders, lengths = sort_orders(sample.x, np.zeros(len(sample), np.uint8), self.runtime.threads)
        categorical = np.array([attribute.categorical for attribute in sample.attributes])
        shelves = np.where(categorical, np.cumsum(categorical) - 1, -1)
        rows = np.arange(len(sample), dtype=np.int32)
        return Frontier(orders, lengths.reshape(-1, 1), np.array([0, len(sample)]), rows, shelves)

    def node_of(self, rows: Array | None) -> Frontier:
        if rows is None or len(rows) == len(self.sample):
            return self.root
        kept = np.zeros(len(self.sample), np.bool_)
        kept[rows] = True
        return within(self.root, kept, self.runtime.threads)

    @cached_property
    def precedence(self) -> Ints:
        """Each attribute's place when splits tie: the stronger at the root, then fewer values, then the name."""
        attributes = self.sample.attributes
        if self.settings.ties_by_column:
            return np.arange(len(attributes))
        strengths = self._strengths()
        strengths = np.round(strengths / (np.abs(strengths).max() or 1), 9)
        _, kinds, repeats = np.unique(strengths, return_inverse=True, return_counts=True)
        values = [self._distinct_values(j) if tied else 0 for j, tied in enumerate((repeats > 1)[kinds].tolist())]
        keys = list(zip((-strengths).tolist(), values, (attribute.name for attribute in attributes), strict=True))
        return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))

    def _distinct_values(self, attribute: int) -> int:
        return int(np.count_nonzero(self.root.orders[attribute, : self.root.lengths[attribute, 0]] & 1))

    def ranked(self, scores: Floats, slack: float) -> list[int]:
        """The attributes from the best score to the worst. Those within `slack` go by their precedence."""
        order = np.argsort(-scores)
        grades = np.cumsum(np.diff(scores[order], prepend=np.inf) < -slack)
        return order[np.lexsort((self.precedence[order], grades))].tolist()

    @property
    def test(self) -> int:
        return PEARSON if self.sample.classes else F_TEST

    def tested(self, rows: Array, branches: Array) -> Evidence:
        """The test of whether the target differs among the branches, without the rows that have none."""
        rows, branches = rows[branches >= 0], branches[branches >= 0]
        bins = Bins(branches.astype(np.uint16)[None], np.array([branches.max() + 1]), np.zeros((1, 1), np.int32))
        unmerged = Rules(self.test, False, 0.0, 1)
        return evidence_of(self.grouped(bins, np.arange(len(rows)), rows, np.ones(1, np.bool_), unmerged).tests[0])

    def grouped(self, bins: Bins, columns: Array, rows: Array, ordered: Flags, rules: Rules) -> Groupings:
        """Merge and test the categories of these rows, whose codes are in these columns of `bins`."""
        sample, y = self.sample, self.sample.y[rows].astype(np.float64)
        weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows] / sample.weights[rows].max()
        if not sample.classes:
            y -= y.mean()
        return best_groupings(bins, columns, y, weights, len(sample.classes), ordered, rules, self.runtime.threads)

    def tree(self, nodes: list[Node]) -> Tree:
        sample = self.sample
        return Tree(method=self.method, attributes=sample.attributes, target=sample.target, nodes=tuple(nodes))


def evidence_of(test: Floats, log_multiplier: float | None = None, tied: tuple[int, ...] = ()) -> Evidence:
    log_p, statistic, df1, df2 = test.tolist()
    return Evidence(
        p=PValue(math.exp(log_p), "asymptotic"),
        adjusted_p=None if log_multiplier is None else math.exp(min(log_p + log_multiplier, 0)),
        statistic=statistic,
        df=(df1, df2) if df2 else (df1,),
        tied=tied,
    )
