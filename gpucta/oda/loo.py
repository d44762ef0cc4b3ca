"""Leave-one-out: each row is classified by the rule refitted without it."""

from dataclasses import replace

import numpy as np

from gpucta.oda.fitting import fit_levels
from gpucta.oda.problem import Problem
from gpucta.runtime import Advance
from gpucta_kernels.arrays import Array, Codes, Flags, Floats
from gpucta_kernels.cpu.oda_fit import leave_out
from gpucta_kernels.oda_fit import NO_RULE, TIED, Folds, answering_level
from gpucta_kernels.oda_work import work_for

_REFITS_IN_A_CALL = 32


def loo_answers(problem: Problem, advance: Advance = lambda _: None) -> Codes:
    """For each entry of the cells, the label that its fold predicts, or NO_RULE. `advance` counts entries."""
    answers = _surveyed(problem, advance) if problem.cells.group is None else _uncontested(problem)
    tied = np.flatnonzero(answers == TIED).tolist()
    if problem.cells.group is not None:
        advance(len(answers) - len(tied))
    for entry in tied:
        answers[entry] = _refitted(problem, entry)
        advance(1)
    return answers


def _values(problem: Problem) -> Floats:
    return problem.cells.values[: 0 if problem.categorical else None]


def _surveyed(problem: Problem, advance: Advance) -> Codes:
    """Only under a tie rule of the user's are any answers left TIED."""
    cells, graph, tally, values = problem.cells, problem.graph, problem.tally, _values(problem)
    work = work_for(graph, len(cells.values), len(cells.classes))
    spare = tally._replace(counts=np.empty_like(tally.counts), sums=np.empty_like(tally.sums))
    weights = np.ones(len(cells.level)) if cells.weight is None else cells.weight
    answers = np.empty(len(cells.level), np.int32)
    edges = np.searchsorted(cells.label, np.arange(len(cells.classes) + 1)).tolist()
    waiting = [(label, np.arange(edges[label], edges[label + 1])) for label in range(len(cells.classes))]
    while waiting:
        label, entries = waiting.pop()
        folds = Folds(label, cells.level[entries], weights[entries], values, np.empty(len(entries), np.int32))
        leave_out(graph, tally, folds, 0 if problem.ties else _REFITS_IN_A_CALL, spare, work)
        answers[entries] = folds.answers
        tied = entries[folds.answers == TIED]
        advance(len(entries) - len(tied))
        if len(tied) > (_REFITS_IN_A_CALL if problem.ties else 0):
            # A narrower range of weights leaves less in doubt.
            drifts = problem.priors == "weighted" and weights[tied[0]] < weights[tied[-1]]
            if drifts or not problem.ties:
                waiting += [(label, part) for part in np.array_split(tied, 1 + drifts)]
    return answers


def _uncontested(problem: Problem) -> Codes:
    """Under GEN: answer where all the rules that could win a fold agree, and leave the rest TIED."""
    from gpucta.oda.searching import Searcher, TooHard

    cells, searcher = problem.cells, Searcher(problem)
    answers = np.full(len(cells.level), TIED, np.int32)
    sways = _sways(problem)
    # The few rows that could sway most are refitted, so that they do not put all the others in doubt.
    for sway in np.unique(np.quantile(sways, [0.5, 0.99], method="lower")).tolist():
        try:
            rivals = searcher.within(2 * sway) if sway < np.inf else None
        except TooHard:
            break
        if rivals is None or not rivals.complete:
            break
        possible = rivals.possible(len(cells.classes))
        agreed = np.where(possible.sum(axis=1) == 1, possible.argmax(axis=1), TIED)
        safe = _survivable(problem, agreed) & (sways <= sway)
        answers[safe] = agreed[cells.level[safe]]
    return answers


def _sways(problem: Problem) -> Floats:
    """For each entry, a bound on how far the loss of one row can move any rule's criterion."""
    cells = problem.cells
    sways = np.empty(len(cells.level))
    for code, group in cells.by_group.items():
        weights = np.ones(len(group.level)) if group.weight is None else group.weight
        counts, sums = group.counts[-1][group.label], group.sums[-1][group.label]
        rest = {"on": counts - 1, "weighted": sums - weights, "off": group.sums[-1].sum() - weights}[problem.priors]
        moved = np.maximum(weights, sums / counts) if problem.priors == "on" else weights
        classes = 1 if problem.priors == "off" else np.count_nonzero(group.counts[-1])
        sound = (counts > 1) & (rest > 0)
        sways[cells.group == code] = np.divide(moved, rest * classes, np.full(len(rest), np.inf), where=sound)
    return sways


def _survivable(problem: Problem, agreed: Array) -> Flags:
    """The entries at levels of an agreed label whose loss leaves the best rule a rule, and its answer the same."""
    cells = problem.cells
    padded = np.concatenate([agreed[:1], agreed, agreed[-1:]])
    inside = (padded[:-2] == agreed) & (padded[2:] == agreed) & (not problem.categorical and len(agreed) > 2)
    safe = ((agreed != TIED) & ((cells.sizes > 1) | inside))[cells.level]
    if problem.graph.strict:
        right = agreed[cells.level] == cells.label
        safe &= ~right | (np.bincount(cells.label, cells.repeats * right)[cells.label] > 1)
    return safe


def _refitted(problem: Problem, entry: int) -> int:
    cells = problem.cells
    level = int(cells.level[entry])
    stand_in = answering_level(cells.counts, _values(problem), level)
    if stand_in < 0 or cells.counts[-1, cells.label[entry]] == 1:
        return NO_RULE
    predicted = fit_levels(replace(problem, cells=cells.without(entry))).predicted
    return NO_RULE if predicted is None else int(predicted[min(level, stand_in)])
