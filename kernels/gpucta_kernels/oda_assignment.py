"""The best rule on a categorical attribute.

Each category would take the class worth most in it. Where that leaves a class unpredicted, the
cheapest assignment of a category to every class is found over the sets of classes served.
"""

from gpucta_kernels.compiling import inlined, shared
from gpucta_kernels.oda_graph import NEVER, Graph, Tally, larger
from gpucta_kernels.oda_work import Work, advantage, worth


@inlined
def _worth_at(tally: Tally, level: int, label: int, work: Work) -> tuple[float, float]:
    below, above = worth(tally, level, label, work), worth(tally, level + 1, label, work)
    return above[0] - below[0], above[1] - below[1]


@inlined
def _served(graph: Graph, tally: Tally, level: int, label: int) -> int:
    """The set of classes, of one or none, that a category serves by predicting this one."""
    return 0 if graph.strict and tally.counts[level + 1, label] == tally.counts[level, label] else 1 << label


@shared
def survey_assignments(graph: Graph, tally: Tally, work: Work) -> float:
    """Fill in `through`, and return the best criterion."""
    levels, classes, full = len(tally.sums) - 1, tally.sums.shape[1], len(graph.ends) - 1
    # The least loss at which the categories below each boundary, and those above this one, serve each set.
    lower, upper, losses = work.states, work.scores, work.across
    unbound = 0.0
    for state in range(full + 1):
        lower[state, 0] = upper[state, 0] = NEVER if state else 0.0
    for level in range(levels):
        most = 0.0
        for label in range(classes):
            most = larger(most, _worth_at(tally, level, label, work)[0])
        unbound += most
        for label in range(classes):
            losses[label, level] = _worth_at(tally, level, label, work)[0] - most
        for state in range(full + 1):
            lower[state, level + 1] = lower[state, level]
        for step in range(len(graph.steps)):
            source, label, target = graph.steps[step, 0], graph.steps[step, 1], graph.steps[step, 2]
            if _served(graph, tally, level, label):
                lower[target, level + 1] = larger(lower[target, level + 1], lower[source, level] + losses[label, level])
    for level in range(levels - 1, -1, -1):
        _join(graph, tally, level, unbound, work)
    return unbound + lower[full, levels]


@shared
def _join(graph: Graph, tally: Tally, level: int, unbound: float, work: Work) -> None:
    """Join the categories below and above a level, and then add the level to those above."""
    lower, upper, losses, full = work.states, work.scores, work.across, len(graph.ends) - 1
    others = NEVER
    for state in range(full + 1):
        others = larger(others, lower[state, level] + upper[full ^ state, 0])
    for label in range(tally.sums.shape[1]):
        work.through[label, level] = unbound + losses[label, level] + others
    for step in range(len(graph.steps)):
        source, label, target = graph.steps[step, 0], graph.steps[step, 1], graph.steps[step, 2]
        if _served(graph, tally, level, label):
            whole = unbound + losses[label, level] + lower[source, level] + upper[full ^ target, 0]
            work.through[label, level] = larger(work.through[label, level], whole)
    for step in range(len(graph.steps) - 1, -1, -1):
        source, label, target = graph.steps[step, 0], graph.steps[step, 1], graph.steps[step, 2]
        if _served(graph, tally, level, label):
            upper[target, 0] = larger(upper[target, 0], upper[source, 0] + losses[label, level])


@shared
def choose_assignment(graph: Graph, tally: Tally, work: Work) -> bool:
    """Find the best rule, and say whether there is one.

    Ties go to the higher mean sensitivity, and then to the lower class in the earlier category.
    """
    full = len(graph.ends) - 1
    for turn in range(2):  # With no class owed at first, which is nearly always enough.
        owed = full * turn
        if not _plan(graph, tally, owed, work):
            return False
        served = 0
        for level in range(len(tally.sums) - 1):
            label = work.choices[level, owed & ~served]
            work.predicted[level] = label
            served |= _served(graph, tally, level, label)
        if served & full == full:
            break
    return True


@shared
def _plan(graph: Graph, tally: Tally, owed: int, work: Work) -> bool:
    """Choose each category's class, for each subset of `owed` that it and the later ones must serve."""
    scores = work.scores
    for state in range(owed + 1):
        scores[state, 0], scores[state, 1] = (NEVER if state else 0.0), 0.0
    for level in range(len(tally.sums) - 2, -1, -1):
        for state in range(owed, -1, -1):
            best, best_sensitivity = NEVER, 0.0
            for label in range(tally.sums.shape[1]):
                rest = state & ~_served(graph, tally, level, label)
                here = _worth_at(tally, level, label, work)
                criterion, sensitivity = here[0] + scores[rest, 0], here[1] + scores[rest, 1]
                if advantage(criterion - best, sensitivity - best_sensitivity, work) > 0:
                    best, best_sensitivity = criterion, sensitivity
                    work.choices[level, state] = label
            scores[state, 0], scores[state, 1] = best, best_sensitivity
    return scores[owed, 0] > NEVER
