"""Several-class permutations, in the vector lanes of a CPU."""

from typing import Any

import numpy as np
from numpy import uint64

from gpucta_kernels.arrays import Floats, Ints, Word
from gpucta_kernels.compiling import kernel
from gpucta_kernels.oda_dealing import Deck, Hand, hand_for
from gpucta_kernels.oda_graph import Graph
from gpucta_kernels.oda_permutations import Sweep, permute_assignments, permute_intervals, sweep_for

LANES = 128


def permuted_criteria(graph: Graph, deck: Deck, key: Word, indices: Ints, real: Any) -> Floats:
    """The best criterion of each of these permutations, worked out in floats of the type `real`."""
    lanes = min(LANES, len(indices))
    hand, sweep = hand_for(deck, lanes, real), sweep_for(graph, len(deck.totals), lanes, real)
    criteria = np.empty(len(indices))
    (_intervals if graph.ordered else _assignments)(graph, deck, key, indices, hand, sweep, criteria)
    return criteria


@kernel
def _intervals(graph: Graph, deck: Deck, key: Word, indices: Ints, hand: Hand, sweep: Sweep, criteria: Floats) -> None:
    for start in range(0, len(indices), hand.left.shape[1]):
        block = indices[start : start + hand.left.shape[1]]
        permute_intervals(graph, deck, key, block, hand, sweep, uint64(0), uint64(len(block)))
        for lane in range(len(block)):
            criteria[start + lane] = sweep.best[0, lane]


@kernel
def _assignments(
    graph: Graph, deck: Deck, key: Word, indices: Ints, hand: Hand, sweep: Sweep, criteria: Floats
) -> None:
    for start in range(0, len(indices), hand.left.shape[1]):
        block = indices[start : start + hand.left.shape[1]]
        permute_assignments(graph, deck, key, block, hand, sweep, uint64(0), uint64(len(block)))
        for lane in range(len(block)):
            criteria[start + lane] = sweep.best[0, lane]
