"""The best rule on an ordered attribute, by dynamic programming over the sets of classes used.

An interval of class c from boundary i to j is worth G(j) - G(i), where G is the class's scaled
running total. So each step of the graph needs one running maximum along the boundaries.

`survey` compares criteria alone, which is quick. `choose` then breaks ties on the few steps that are left.
"""

from numpy import uint64

from gpucta_kernels.compiling import inlined, shared
from gpucta_kernels.oda_graph import NEVER, Graph, Tally, larger
from gpucta_kernels.oda_work import CRITERION, Work, advantage, fill, worth


@shared
def survey_intervals(graph: Graph, tally: Tally, work: Work) -> float:
    """Fill in `through`, `across` and `reach`, and return the best criterion."""
    levels = len(tally.sums) - 1
    stretches = levels // work.states.shape[1] + 1
    _set_spans(graph, tally, work)
    fill(work.through, NEVER)
    fill(work.across, NEVER)
    fill(work.marks, NEVER)
    for step in range(len(graph.steps)):
        work.reach[step] = NEVER
    for turn in range(1 - stretches, stretches):  # Back to the first stretch, and then forward.
        _sweep_back(graph, tally, abs(turn), work)
        if turn >= 0:
            _sweep_forward(graph, tally, turn, work)
    best = NEVER
    for step in range(len(graph.steps)):
        best = larger(best, work.reach[step])
    return best


@shared
def _set_spans(graph: Graph, tally: Tally, work: Work) -> None:
    counts = tally.counts
    levels = len(counts) - 1
    for label in range(counts.shape[1]):
        first, last = 0, levels
        if graph.strict:
            while first <= levels and counts[first, label] == 0:
                first += 1
            while last >= 0 and counts[last, 1 - label] == counts[levels, 1 - label]:
                last -= 1
        work.spans[label, 0], work.spans[label, 1] = first, last


@inlined
def _span(source: int, label: int, levels: int, work: Work) -> tuple[int, int]:
    """The first and last boundary at which a step may end."""
    return (int(work.spans[label, 0]), int(work.spans[label, 1])) if source == 0 else (0, levels)


@shared
def _sweep_back(graph: Graph, tally: Tally, stretch: int, work: Work) -> None:
    levels = len(tally.sums) - 1
    first = stretch * work.states.shape[1]
    sums = tally.sums[first : first + work.states.shape[1]]
    fill(work.states, NEVER)
    for state in range(len(graph.ends)):
        if graph.ends[state] and first + len(sums) > levels:
            work.states[state, levels - first] = 0.0
    for step in range(len(graph.steps) - 1, -1, -1):
        source, label, target = graph.steps[step, 0], graph.steps[step, 1], graph.steps[step, 2]
        before, after, ahead = work.states[source], work.states[target], work.ahead[step]
        low, high = _span(source, label, levels, work)
        scale, best = work.scales[CRITERION, label], work.marks[stretch + 2, step]
        for i in range(len(sums) - 1, -1, -1):
            k = uint64(i)
            gain = sums[k, label] * scale
            ahead[k] = best
            before[k] = larger(before[k], best - gain)
            if low <= first + i <= high:
                best = larger(best, gain + after[k])
        work.marks[stretch + 1, step] = best


@shared
def _sweep_forward(graph: Graph, tally: Tally, stretch: int, work: Work) -> None:
    first = stretch * work.states.shape[1]
    sums = tally.sums[first : first + work.states.shape[1]]
    fill(work.states, NEVER)
    if first == 0:
        work.states[0, 0] = 0.0
    for step in range(len(graph.steps)):
        source, label, target = graph.steps[step, 0], graph.steps[step, 1], graph.steps[step, 2]
        before, after, ahead = work.states[source], work.states[target], work.ahead[step]
        through, across = work.through[label][first:], work.across[label][first:]
        low, high = _span(source, label, len(tally.sums) - 1, work)
        scale, best, reach = work.scales[CRITERION, label], work.marks[0, step], work.reach[step]
        for k in range(len(sums)):
            gain = sums[k, label] * scale
            across[k] = larger(across[k], best + ahead[k])
            if low <= first + k <= high:
                after[k] = larger(after[k], best + gain)
            best = larger(best, before[k] - gain)
            whole = best + ahead[k]
            through[k] = larger(through[k], whole)
            reach = larger(reach, whole)
        work.marks[0, step], work.reach[step] = best, reach


@shared
def choose_intervals(graph: Graph, tally: Tally, floor: float, work: Work) -> bool:
    """Find the best rule among the steps whose reach is at least `floor`, and say whether there is one.

    Ties go to the higher mean sensitivity, the fewest cuts, the lowest cuts, and the lower classes on the left.
    """
    levels, classes = len(tally.sums) - 1, tally.sums.shape[1]
    _set_spans(graph, tally, work)
    count = 0
    for step in range(len(graph.steps)):
        if work.reach[step] >= floor:
            work.kept[count] = step
            count += 1
            work.leaders[graph.steps[step, 0]] = -1
            work.scores[step, 0], work.scores[step, 1] = (0.0 if graph.steps[step, 0] == 0 else NEVER), 0.0
            for i in range(2 * classes):
                work.paths[step, i] = graph.steps[step, 1] if i == classes else 0
    for boundary in range(1, levels + 1):
        _close_intervals(graph, tally, boundary, count, work)
        if boundary < levels:
            _open_intervals(graph, tally, boundary, count, work)
    winner = work.leaders[0]
    if winner < 0:
        return False
    path, interval = work.paths[winner], 0
    for level in range(levels):
        if interval < path[0] and level == path[interval + 1]:
            interval += 1
        work.predicted[level] = path[classes + interval]
    return True


@inlined
def _close_intervals(graph: Graph, tally: Tally, boundary: int, count: int, work: Work) -> None:
    """Find the best step to end in each state here. At the last boundary, all finished rules vie in state 0."""
    levels = len(tally.sums) - 1
    work.leaders[0] = -1
    for i in range(count):
        work.leaders[graph.steps[work.kept[i], 2]] = -1
    for i in range(count):
        step = work.kept[i]
        source, label, target = graph.steps[step, 0], graph.steps[step, 1], graph.steps[step, 2]
        low, high = _span(source, label, levels, work)
        if work.scores[step, 0] == NEVER or not low <= boundary <= high:
            continue
        if boundary == levels:
            if not graph.ends[target]:
                continue
            target = 0
        rival = work.leaders[target]
        if rival < 0 or _outranks(graph, tally, boundary, step, rival, work):
            work.leaders[target] = step


@inlined
def _closed(graph: Graph, tally: Tally, boundary: int, step: int, work: Work) -> tuple[float, float]:
    criterion, sensitivity = worth(tally, boundary, graph.steps[step, 1], work)
    return work.scores[step, 0] + criterion, work.scores[step, 1] + sensitivity


@inlined
def _outranks(graph: Graph, tally: Tally, boundary: int, step: int, rival: int, work: Work) -> bool:
    ours, theirs = _closed(graph, tally, boundary, step, work), _closed(graph, tally, boundary, rival, work)
    lead = advantage(ours[0] - theirs[0], ours[1] - theirs[1], work)
    return lead > 0 or (lead == 0 and _precedes(step, rival, work))


@inlined
def _open_intervals(graph: Graph, tally: Tally, boundary: int, count: int, work: Work) -> None:
    """Let each step begin here if that is better. Later steps go first, while their leaders are unchanged."""
    classes, spare = tally.sums.shape[1], len(graph.steps)
    for i in range(count - 1, -1, -1):
        step = work.kept[i]
        leader, label = work.leaders[graph.steps[step, 0]], graph.steps[step, 1]
        if leader < 0:
            continue
        so_far, passed = _closed(graph, tally, boundary, leader, work), worth(tally, boundary, label, work)
        criterion, sensitivity = so_far[0] - passed[0], so_far[1] - passed[1]
        lead = advantage(criterion - work.scores[step, 0], sensitivity - work.scores[step, 1], work)
        if lead < 0:
            continue
        _copy_path(leader, spare, work)
        cuts = work.paths[spare, 0] + 1
        work.paths[spare, 0], work.paths[spare, cuts], work.paths[spare, classes + cuts] = cuts, boundary, label
        if lead > 0 or _precedes(spare, step, work):
            _copy_path(spare, step, work)
            work.scores[step, 0], work.scores[step, 1] = criterion, sensitivity


@inlined
def _copy_path(source: int, target: int, work: Work) -> None:
    for i in range(work.paths.shape[1]):
        work.paths[target, i] = work.paths[source, i]


@inlined
def _precedes(step: int, rival: int, work: Work) -> bool:
    for i in range(work.paths.shape[1]):
        if work.paths[step, i] != work.paths[rival, i]:
            return work.paths[step, i] < work.paths[rival, i]
    return False
