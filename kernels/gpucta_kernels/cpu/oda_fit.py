"""Entry points for fitting one attribute with any number of classes."""

from gpucta_kernels.compiling import kernel
from gpucta_kernels.oda_fit import Folds, answer_folds, best_rule
from gpucta_kernels.oda_graph import Graph, Tally
from gpucta_kernels.oda_work import Work


@kernel
def fit(graph: Graph, tally: Tally, work: Work) -> float:
    return best_rule(graph, tally, work)


@kernel
def leave_out(graph: Graph, tally: Tally, folds: Folds, refits: int, spare: Tally, work: Work) -> None:
    answer_folds(graph, tally, folds, refits, spare, work)
