"""Several-class permutations, in the vector lanes of a CPU."""

from typing import Any

import numpy as np
from numpy import uint64

from gpucta_kernels.arrays import Array, Floats, Ints, Word
from gpucta_kernels.compiling import kernel
from gpucta_kernels.cpu.lanes import aligned
from gpucta_kernels.several_classes.dealing import PAIRS, Deck, hand_for
from gpucta_kernels.several_classes.graph import Graph
from gpucta_kernels.several_classes.permutations import permute_assignments, permute_intervals, sweep_for

_MOST_LANES, _ENOUGH_LANES, _FEWEST_LANES = 512, 128, 8
_CACHE_BYTES = 1 << 19
_MOST_POOL_CELLS = 1 << 22
_FIRST = uint64(0)

_intervals, _assignments = kernel(permute_intervals), kernel(permute_assignments)


def lanes_for(graph: Graph, deck: Deck, real: Any) -> int:
    """Many lanes repay the start of each loop over them, for as long as their scratch stays in the cache."""
    cached = _CACHE_BYTES // ((len(graph.steps) + len(graph.ends)) * np.dtype(real).itemsize)
    return pooled_lanes(deck, min(max(cached, _ENOUGH_LANES), _MOST_LANES))


def pooled_lanes(deck: Deck, most: int) -> int:
    """A power of two. Each lane of PAIRS has a pool as long as the data."""
    pooled = _MOST_POOL_CELLS // len(deck.weights) if deck.mode == PAIRS else most
    return 1 << (max(min(pooled, most), _FEWEST_LANES).bit_length() - 1)


def aligned_zeros(shape: tuple[int, int], dtype: Any) -> Array:
    array = aligned(shape[0] * shape[1], dtype).reshape(shape)
    array.fill(0)
    return array


def permuted_criteria(graph: Graph, deck: Deck, key: Word, indices: Ints, real: Any) -> Floats:
    """The best criterion of each of these permutations, worked out in numbers of the type `real`."""
    lanes = min(lanes_for(graph, deck, real), -(-len(indices) // 32) * 32)
    hand, sweep = (
        hand_for(deck, lanes, real, aligned_zeros),
        sweep_for(graph, len(deck.totals), lanes, real, aligned_zeros),
    )
    criteria = np.empty(len(indices))
    for start in range(0, len(indices), lanes):
        block = indices[start : start + lanes]
        (_intervals if graph.ordered else _assignments)(
            graph, deck, key, block, hand, sweep, _FIRST, uint64(len(block))
        )
        criteria[start : start + lanes] = sweep.best[0, : len(block)]
    return criteria
