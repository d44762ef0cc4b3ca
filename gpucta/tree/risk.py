"""What a node answers, and what its mistakes cost, under priors, costs and weights."""

from typing import NamedTuple

import numpy as np

from gpucta.data.dataset import listing
from gpucta.data.sample import Sample
from gpucta.data.words import match_labels
from gpucta.errors import UserError
from gpucta.settings import Label
from gpucta.tree.model import Node, Tree
from gpucta.tree.settings import GrowthSettings
from gpucta_kernels.arrays import Array, Floats, Ints

TIE = 1e-10  # Sums that agree to this share are equal, so that the order of adding decides nothing.


class Strata(NamedTuple):
    """Some nodes, as arrays. A numeric target has one column where classes have one each."""

    sizes: Ints
    counts: Ints
    weights: Array
    answers: Array
    risks: Floats

    def heaviest(self) -> int:
        totals = self.weights.sum(axis=1)
        return int((totals >= totals.max() * (1 - TIE)).argmax())


class Loss:
    """Risk is the weighted sum of costs, or of squared errors. Folds and branches share the whole sample's Loss."""

    def __init__(self, sample: Sample, settings: GrowthSettings) -> None:
        self.classes = len(sample.classes)
        self._weighted = sample.weights is not None
        self._has_priors = settings.priors != "data"
        if self.classes:
            self._totals = np.bincount(sample.y, sample.weights, self.classes)
            self._scale = _prior_scale(sample, settings, self._totals)
            self._costs = self._scale[:, None] * _cost_matrix(sample, settings)
        elif self._has_priors or settings.costs:
            raise UserError(f"Priors and costs need classes, but {sample.target.name} is a number.")
        elif np.abs(sample.y).max() > 1e60:
            raise UserError(f"{sample.target.name} has values beyond 1e60.", "Give it in larger units.")

    def class_masses(self) -> Floats:
        """What a unit of weight in each class counts for in an impurity: Breiman's altered priors."""
        masses = self._costs.sum(axis=1)
        mean = masses @ self._totals / self._totals.sum()
        return masses / mean if mean else masses

    def strata(self, y: Array, weights: Floats | None, at: Array, count: int) -> Strata:
        """Sum rows into `count` nodes. `at` is the node of each."""
        if not self.classes:
            sizes = np.bincount(at, minlength=count)
            totals = sizes if weights is None else np.bincount(at, weights, count)
            means = np.bincount(at, y if weights is None else y * weights, count) / np.where(sizes, totals, 1)
            errors = self.errors(y, means[at])
            risks = np.bincount(at, errors if weights is None else errors * weights, count)
            return Strata(sizes, sizes[:, None], totals[:, None], means, risks)
        cells = at * self.classes + y
        counts = np.bincount(cells, minlength=count * self.classes).reshape(count, -1)
        totals = counts if weights is None else np.bincount(cells, weights, counts.size).reshape(count, -1)
        costs = totals @ self._costs
        risks = costs.min(axis=1)
        return Strata(counts.sum(axis=1), counts, totals, (costs <= risks[:, None] * (1 + TIE)).argmax(axis=1), risks)

    def nodes(self, strata: Strata) -> list[Node]:
        """The strata as endpoints."""
        blank = [()] * len(strata.sizes)
        weights = map(tuple, strata.weights.tolist()) if self._weighted else blank
        common = strata.sizes.tolist(), strata.answers.tolist(), weights
        if not self.classes:
            rows = zip(*common, strata.risks.tolist(), strict=True)
            return [Node(n=n, answer=mean, weights=w, squared_error=error) for n, mean, w, error in rows]
        chances = blank
        if self._has_priors:
            scaled = strata.weights * self._scale
            chances = list(map(tuple, (scaled / np.maximum(scaled.sum(axis=1, keepdims=True), 1e-300)).tolist()))
        return [
            Node(n=n, answer=answer, weights=w, counts=tuple(counts), probabilities=p)
            for n, answer, w, counts, p in zip(*common, strata.counts.tolist(), chances, strict=True)
        ]

    def of_rows(self, sample: Sample, rows: Array, at: Array | None = None, count: int = 1) -> Strata:
        weights = None if sample.weights is None else sample.weights[rows]
        return self.strata(sample.y[rows], weights, np.zeros(len(rows), np.intp) if at is None else at, count)

    def risks(self, tree: Tree) -> Floats:
        """The risk that each node would have as an endpoint."""
        if not self.classes:
            return np.array([node.squared_error for node in tree.nodes], np.float64)
        return (np.array([node.weights or node.counts for node in tree.nodes]) @ self._costs).min(axis=1)

    def errors(self, y: Array, answers: Array) -> Floats:
        """The loss of each answer, before its row's weight."""
        return self._costs[y, answers] if self.classes else (y - answers) ** 2


def _prior_scale(sample: Sample, settings: GrowthSettings, totals: Array) -> Floats:
    """What each class's weights are multiplied by, to give it its prior share of the same total."""
    if settings.priors == "data":
        return np.ones(len(totals))
    shares = np.ones(len(totals))
    if not isinstance(settings.priors, str):
        given = {_class_index(sample, label): share for label, share in settings.priors}
        if lacking := [str(label) for i, label in enumerate(sample.classes) if i not in given]:
            raise UserError(f"There is no prior for the class {lacking[0]}.", "Give one for every class.")
        shares[list(given)] = list(given.values())
    shares[totals == 0] = 0
    return shares / shares.sum() * totals.sum() / np.where(totals, totals, 1)


def _cost_matrix(sample: Sample, settings: GrowthSettings) -> Floats:
    costs = 1 - np.eye(len(sample.classes))
    for actual, predicted, cost in settings.costs:
        i, j = _class_index(sample, actual), _class_index(sample, predicted)
        if i == j and cost:
            raise UserError(f"Calling {actual} by its own name cannot have a cost.", "Give costs to mistakes only.")
        costs[i, j] = cost
    return costs


def _class_index(sample: Sample, label: Label) -> int:
    [index] = match_labels([label], sample.classes)
    if index is None:
        raise UserError(f"{sample.target.name} has no class {label}.", f"Its classes are {listing(sample.classes)}.")
    return index
