"""The greatest likelihood of any model, by the cheapest route that is exact."""

import math
from collections import OrderedDict, deque
from functools import cache
from typing import NamedTuple

import numpy as np

from gpucta.glm.cells import Cells, even_sample
from gpucta.glm.design import Design, Layout, dependent_columns
from gpucta.glm.factors import parameters_of
from gpucta.glm.families import Family, Poisson
from gpucta.glm.newton import maximise
from gpucta.glm.proportional import Scaler, peeled
from gpucta.glm.terms import Model, closure, factors_of, generators, span, term_of
from gpucta_kernels.arrays import Flags, Floats

_KEPT_CELLS = 1 << 22
_RECENT_FITS = 256


class Fit(NamedTuple):
    log_likelihood: float
    rank: int  # The parameters that the data can tell apart.


class Solution(NamedTuple):
    log_likelihood: float
    model: Model
    coefficients: Floats


class Fitter:
    def __init__(self, cells: Cells, family: Family, threads: int = 1) -> None:
        self.cells, self.family, self.factors, self.threads = cells, family, cells.points.factors, threads
        self.predictors = max(len(cells.y) - 1, 1)
        self.everything = term_of(range(len(self.factors)))
        self._linear = term_of(f for f, factor in enumerate(self.factors) if factor.line)
        self._even = len(cells) == self.most_cells(self.everything) and cells.n.min() == cells.n.max()
        self._margins: OrderedDict[int, Cells] = OrderedDict()
        self._kept_cells = 0
        self._intercepts = family.start(cells.y, cells.n)
        self._solutions: deque[Solution] = deque(maxlen=_RECENT_FITS)
        self._scaler = Scaler(self.margin)
        self._cycles: dict[frozenset[int], float] = {}
        self._width = cache(lambda term: parameters_of(term, cells.points.factors))
        self.saturated = cache(self._saturated)

    def parameters(self, model: Model) -> int:
        return self.predictors * sum(map(self._width, model))

    def most_cells(self, mask: int) -> float:
        """The size of the table of these factors. With a linear one, only the data limit it."""
        return math.inf if mask & self._linear else math.prod(self.cells.points.shape(factors_of(mask)))

    def most_aliased(self, mask: int) -> float:
        """No model of these factors has more aliased parameters than their table has empty cells."""
        return self.predictors * (self.most_cells(mask) - len(self.margin(mask)))

    def fit(self, model: Model) -> Fit:
        tops = generators(model)
        mask = span(tops)
        if not mask & self._linear:
            if len(tops) == 1:
                return Fit(self.saturated(mask), self.predictors * len(self.margin(mask)))
            if isinstance(self.family, Poisson) and self._even:
                return Fit(self._by_pieces(tops), self.parameters(model))
        design, _ = self.design(model)
        aliased = self.aliased(model, design)
        height = self._scaled(tops) if isinstance(self.family, Poisson) else None
        if height is None:
            height = self.solve(model, design, aliased, rough=True).log_likelihood
        return Fit(height, len(aliased) - int(np.count_nonzero(aliased)))

    def design(self, model: Model) -> tuple[Design, Cells]:
        """The model's design on the cells collapsed to its factors, and those cells."""
        cells = self.margin(span(model))
        return Design(Layout(self.factors, model), cells.points, self.threads), cells

    def aliased(self, model: Model, design: Design) -> Flags:
        """The coefficients whose columns depend on earlier ones."""
        if not self.most_aliased(span(model)) or self._few_cells_suffice(model, design):
            return np.zeros(self.predictors * design.size, bool)
        return np.concatenate([dependent_columns(design.unit_gram())] * self.predictors)

    def solve(self, model: Model, design: Design, aliased: Flags, rough: bool = False) -> Solution:
        """Newton's method, from the best recent solution of a model within this one."""
        start = self.cold_start(design)
        if within := [solution for solution in self._solutions if solution.model <= model]:
            nearest = max(within, key=lambda solution: solution.log_likelihood)
            start[:, design.layout.columns(nearest.model)] = nearest.coefficients
        height, coefficients = maximise(design, self.margin(span(model)), self.family, start, aliased, rough=rough)
        self._solutions.append(Solution(height, model, coefficients))
        return self._solutions[-1]

    def cold_start(self, design: Design) -> Floats:
        start = np.zeros((self.predictors, design.size))
        start[:, 0] = self._intercepts
        return start

    def margin(self, mask: int) -> Cells:
        """The cells collapsed to these factors, from the smallest kept margin that has them."""
        if mask == self.everything:
            return self.cells
        if mask not in self._margins:
            wider = (cells for other, cells in self._margins.items() if other & mask == mask)
            self._margins[mask] = min(wider, key=len, default=self.cells).collapsed(factors_of(mask))
            self._kept_cells += len(self._margins[mask])
            while len(self._margins) > 512 or self._kept_cells > max(_KEPT_CELLS, len(self.cells)):
                self._kept_cells -= len(self._margins.popitem(last=False)[1])
        self._margins.move_to_end(mask)
        return self._margins[mask]

    def _few_cells_suffice(self, model: Model, design: Design) -> bool:
        """Whether a large table has a small part in which no column is aliased."""
        cells, few = self.margin(span(model)), 40 * design.size
        if len(cells) < 4 * few:
            return False
        points = cells.points.take(even_sample(np.full(len(cells), 1 / len(cells)), few)[0])
        return not dependent_columns(Design(design.layout, points).unit_gram()).any()

    def _saturated(self, mask: int) -> float:
        cells = self.margin(mask)
        return self.family.saturated(cells.y, cells.n)

    def _by_pieces(self, tops: list[int]) -> float:
        core, stripped = peeled(tops)
        return self._of_core(core) + sum(self.saturated(term) - self.saturated(rest) for term, rest in stripped)

    def _of_core(self, core: list[int]) -> float:
        if len(core) == 1:
            return self.saturated(core[0])
        key = frozenset(core)
        if key not in self._cycles:
            height = self._scaled(core)
            if height is None:
                model = closure(core)
                design, _ = self.design(model)
                height = self.solve(model, design, self.aliased(model, design), rough=True).log_likelihood
            self._cycles[key] = height
        return self._cycles[key]

    def _scaled(self, tops: list[int]) -> float | None:
        """By proportional fitting, unless a factor is linear or the table is nearly all holes."""
        mask = span(tops)
        return None if self.most_cells(mask) > 8 * len(self.margin(mask)) else self._scaler.log_likelihood(tops)
