"""The best rule for any number of classes, and the answer of each leave-one-out fold.

All the folds that leave out a row of one class share their class sizes. Under those sizes, one
survey gives the best criterion of the rules that predict each class at each level. A fold takes the
row's worth from the rules that have it right, and the class then in the lead is its answer. Only a
tie needs a refit.
"""

from typing import NamedTuple

from gpucta_kernels.arrays import Codes, Floats, Ints
from gpucta_kernels.compiling import shared
from gpucta_kernels.cuts import falls_left
from gpucta_kernels.oda_assignment import choose_assignment, survey_assignments
from gpucta_kernels.oda_graph import NEVER, WEIGHTED, Graph, Tally, larger
from gpucta_kernels.oda_intervals import choose_intervals, survey_intervals
from gpucta_kernels.oda_work import CRITERION, Work, set_scales

NO_RULE, TIED = -1, -2


class Folds(NamedTuple):
    """Rows of one class, each to be left out in turn."""

    label: int
    levels: Ints
    weights: Floats  # Ascending.
    values: Floats  # The value of every level, or none for a categorical attribute.
    answers: Codes  # Filled in: a class, NO_RULE or TIED.


@shared
def best_rule(graph: Graph, tally: Tally, work: Work) -> float:
    """Return the best criterion, or NEVER if no rule exists. The rule is left in `work.predicted`."""
    set_scales(tally, -1, 0.0, work)
    best = _survey(graph, tally, work)
    if best > NEVER:
        _choose(graph, tally, best - work.tolerances[CRITERION], work)
    return best


@shared
def _survey(graph: Graph, tally: Tally, work: Work) -> float:
    return survey_intervals(graph, tally, work) if graph.ordered else survey_assignments(graph, tally, work)


@shared
def _choose(graph: Graph, tally: Tally, floor: float, work: Work) -> bool:
    return choose_intervals(graph, tally, floor, work) if graph.ordered else choose_assignment(graph, tally, work)


@shared
def answer_folds(graph: Graph, tally: Tally, folds: Folds, refits: int, spare: Tally, work: Work) -> None:
    """Answer the folds, breaking ties in the default way for up to `refits` of them. `spare` is scratch."""
    label, lightest, heaviest = folds.label, folds.weights[0], folds.weights[-1]
    set_scales(tally, label, heaviest, work)
    heavy_scale = work.scales[CRITERION, label]
    set_scales(tally, label, lightest, work)
    scale = work.scales[CRITERION, label]
    # Under PRIORS WEIGHTED the scale depends on the row, so a criterion may be this much above the survey's.
    drift = (heavy_scale - scale) * tally.sums[-1, label] if tally.priors == WEIGHTED else 0.0
    doubt = drift + work.tolerances[CRITERION]
    best = _survey(graph, tally, work)
    ties = 0
    for i in range(len(folds.levels)):
        folds.answers[i] = _answer(graph, tally, folds, i, scale, doubt, work)
        ties += folds.answers[i] == TIED
    if ties == 0 or refits == 0:
        return
    _keep_wrong_answers(graph, tally, folds, best - doubt, drift > 0, work)
    for i in range(len(folds.levels)):
        if folds.answers[i] == TIED and refits > 0:
            refits -= 1
            floor = NEVER if graph.strict else _lead(tally, folds, i, scale, work)[1] - doubt
            folds.answers[i] = _refit(graph, tally, folds, i, floor, spare, work)


@shared
def answering_level(counts: Floats, values: Floats, level: int) -> int:
    """The level whose class a left-out row takes: its own, or if it was alone there, a neighbour; else -1."""
    rows = 0.0
    for label in range(counts.shape[1]):
        rows += counts[level + 1, label] - counts[level, label]
    levels = len(counts) - 1
    if rows > 1:
        return level
    if len(values) <= 2:  # The fold has never seen its category, or has a constant attribute.
        return -1
    if level == 0 or level == levels - 1:
        return 1 if level == 0 else level - 1
    return level - 1 if falls_left(values[level], values[level - 1], values[level + 1]) else level + 1


@shared
def _lead(tally: Tally, folds: Folds, i: int, scale: float, work: Work) -> tuple[int, float, float]:
    """The class that leads in a fold, its criterion, and the next best class's."""
    level = folds.levels[i]
    stand_in = answering_level(tally.counts, folds.values, level)
    leader, best, second = NO_RULE, NEVER, NEVER
    if stand_in >= 0:
        for label in range(tally.sums.shape[1]):
            criterion = work.through[label, level] if stand_in == level else work.across[label, max(level, stand_in)]
            if label == folds.label:
                criterion -= folds.weights[i] * scale
            if criterion > best:
                leader, best, second = label, criterion, best
            else:
                second = larger(second, criterion)
    return leader, best, second


@shared
def _answer(graph: Graph, tally: Tally, folds: Folds, i: int, scale: float, doubt: float, work: Work) -> int:
    leader, best, second = _lead(tally, folds, i, scale, work)
    level, label, counts = folds.levels[i], folds.label, tally.counts
    if leader == NO_RULE or counts[-1, label] == 1:
        return NO_RULE
    if graph.strict and counts[level + 1, label] - counts[level, label] == 1:
        # This may be the one row of its class that the survey's best rule has right.
        if not graph.ordered:
            return 1 - label if work.through[1 - label, level] > NEVER else NO_RULE
        if counts[level, label] == 0 or counts[level + 1, label] == counts[-1, label]:
            return TIED
    return leader if best - second > doubt else TIED


@shared
def _keep_wrong_answers(graph: Graph, tally: Tally, folds: Folds, floor: float, drifts: bool, work: Work) -> None:
    """A rule that has a row wrong loses nothing with that row, so if it was the best it still is."""
    levels = len(tally.sums) - 1
    for turn in range(1 + drifts):  # A rule that is best at both ends of the drift is best all along it.
        set_scales(tally, folds.label, folds.weights[-turn], work)
        _choose(graph, tally, floor, work)
        for level in range(levels):
            if turn and work.predicted[level] != work.earlier[level]:
                return
            work.earlier[level] = work.predicted[level]
    for i in range(len(folds.levels)):
        level = folds.levels[i]
        wrong = work.predicted[level]
        if folds.answers[i] == TIED and wrong != folds.label:
            stand_in = answering_level(tally.counts, folds.values, level)
            beside = level - 1 if level and work.predicted[level - 1] == wrong else min(level + 1, levels - 1)
            if stand_in == level or (beside != level and work.predicted[beside] == wrong):  # Its interval survives.
                folds.answers[i] = work.predicted[stand_in]


@shared
def _refit(graph: Graph, tally: Tally, folds: Folds, i: int, floor: float, spare: Tally, work: Work) -> int:
    level, weight = folds.levels[i], folds.weights[i]
    stand_in = answering_level(tally.counts, folds.values, level)
    gone = int(stand_in != level)
    boundaries = len(tally.sums) - gone
    for boundary in range(boundaries):
        past = boundary > level - gone
        for label in range(tally.sums.shape[1]):
            removed = past and label == folds.label
            spare.counts[boundary, label] = tally.counts[boundary + gone * past, label] - removed
            spare.sums[boundary, label] = tally.sums[boundary + gone * past, label] - weight * removed
    set_scales(tally, folds.label, weight, work)
    fold = Tally(spare.counts[:boundaries], spare.sums[:boundaries], tally.weighted, tally.priors)
    return work.predicted[min(level, stand_in)] if _choose(graph, fold, floor, work) else NO_RULE
