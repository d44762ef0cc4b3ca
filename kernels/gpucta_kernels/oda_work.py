"""The scratch arrays of a fit, and the comparison that ranks two rules."""

from math import isqrt
from typing import NamedTuple

import numpy as np

from gpucta_kernels.arrays import Array, Codes, Floats
from gpucta_kernels.compiling import inlined, shared
from gpucta_kernels.oda_graph import Graph, Tally, scale_counts, scale_criterion

CRITERION, SENSITIVITY = 0, 1
_CACHED_CELLS = 1 << 16


class Work(NamedTuple):
    """It serves any attribute with the same graph and no more levels than it was made for."""

    scales: Floats  # (2, classes): the worth of a correct row, to the criterion and to the mean sensitivity.
    tolerances: Floats  # Of these two.
    predicted: Codes  # The class of each level, under the rule last found.
    earlier: Codes  # The same, of a rule to compare it with.
    through: Floats  # (class, level): the best criterion of a rule that predicts the class there.
    across: Floats  # (class, boundary): the same, of a rule that predicts it on both sides.
    reach: Floats  # The best criterion of a rule that takes each step.
    states: Floats  # (state, boundary): partial criteria.
    ahead: Floats  # (step, boundary): the best that can follow.
    marks: Floats  # (stretch, step): where the sweeps stood between stretches of boundaries.
    scores: Floats  # (step or state, 2): the two keys of a partial rule.
    paths: Codes  # (step, 2 × classes): its number of cuts, the cuts, and the classes between them.
    choices: Array  # (level, state): the best class for a category.
    leaders: Codes  # The best step into each state.
    kept: Codes  # The steps that may lie on the best path.
    spans: Codes  # (class, 2): the first and last boundary at which a rule's first interval may end.


def work_for(graph: Graph, levels: int, classes: int) -> Work:
    steps, states = len(graph.steps), len(graph.ends)
    # Sweeping a stretch at a time costs one sweep more, and keeps memory to the root of the levels.
    stretch = min(levels + 1, max(isqrt(levels), _CACHED_CELLS // max(steps, 1), 256)) if graph.ordered else levels + 1
    return Work(
        np.empty((2, classes)),
        np.empty(2),
        np.empty(levels, np.int32),
        np.empty(levels, np.int32),
        np.empty((classes, levels + 1)),
        np.empty((classes, levels + 1)),
        np.empty(steps),
        np.empty((states, stretch)),
        np.empty((steps * graph.ordered, stretch)),
        np.empty((levels // stretch + 3, steps)),
        np.empty((max(steps + 1, states), 2)),
        np.empty((steps + 1, 2 * classes), np.int32),
        np.empty((0 if graph.ordered else levels, states), np.int8),
        np.empty(states, np.int32),
        np.empty(steps, np.int32),
        np.empty((classes, 2), np.int32),
    )


@shared
def set_scales(tally: Tally, without: int, weight: float, work: Work) -> None:
    work.tolerances[CRITERION] = scale_criterion(tally, without, weight, work.scales[CRITERION])
    work.tolerances[SENSITIVITY] = scale_counts(tally.counts[-1], without, work.scales[SENSITIVITY])


@inlined
def worth(tally: Tally, boundary: int, label: int, work: Work) -> tuple[float, float]:
    """The two keys of predicting one class at every level below a boundary."""
    return (
        tally.sums[boundary, label] * work.scales[CRITERION, label],
        tally.counts[boundary, label] * work.scales[SENSITIVITY, label],
    )


@inlined
def advantage(criterion: float, sensitivity: float, work: Work) -> int:
    """1, 0 or -1, as a rule that leads another by this much on the two keys wins, ties or loses."""
    if not abs(criterion) <= work.tolerances[CRITERION]:
        return 1 if criterion > 0 else -1
    if abs(sensitivity) > work.tolerances[SENSITIVITY]:
        return 1 if sensitivity > 0 else -1
    return 0


@shared
def fill(array: Floats, value: float) -> None:
    """Slice assignment would do, but it is slow to compile."""
    for i in range(array.shape[0]):
        for j in range(array.shape[1]):
            array[i, j] = value
