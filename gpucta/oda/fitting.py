"""The best rule of a problem, as the label that it predicts at each level."""

from typing import NamedTuple

from gpucta.oda.problem import Problem
from gpucta_kernels.arrays import Array
from gpucta_kernels.cpu.oda_fit import fit
from gpucta_kernels.oda_graph import NEVER
from gpucta_kernels.oda_work import work_for


class Fitted(NamedTuple):
    predicted: Array | None  # None if no rule exists.
    all_ties_seen: bool = True


def fit_levels(problem: Problem) -> Fitted:
    if len(problem.cells.values) < 2:
        return Fitted(None)
    if problem.ties or problem.cells.group is not None:
        from gpucta.oda.searching import searched_rule

        return Fitted(*searched_rule(problem))
    work = work_for(problem.graph, len(problem.cells.values), len(problem.cells.classes))
    return Fitted(work.predicted if fit(problem.graph, problem.tally, work) > NEVER else None)
