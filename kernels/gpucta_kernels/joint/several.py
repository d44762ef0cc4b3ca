"""The best rule of several classes under given permutations. A rule may leave a class unpredicted.

Lanes and sweeps are those of `several_classes.permutations`. Every gain is a whole number, so no device rounds one.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import float32, int64, uint64

from gpucta_kernels.arrays import Array, Word, Words
from gpucta_kernels.compiling import inlined
from gpucta_kernels.joint.decks import CLASS_BITS, CLASS_MASK
from gpucta_kernels.orders import is_fresh, row_of
from gpucta_kernels.several_classes.dealing import ROWS, Deck, Hand, hand_for
from gpucta_kernels.several_classes.graph import Graph, graph_of
from gpucta_kernels.several_classes.permutations import (
    Sweep,
    begin_intervals,
    end_intervals,
    pass_boundary,
    sweep_for,
    take_most,
)

_CLASS_WORTH = 2.0**48  # The gain of getting a whole class right.


def scratch_for(classes: int, lanes: int, zeros: Callable[..., Any] = np.zeros) -> tuple[Graph, Hand, Sweep]:
    graph, nothing = graph_of(classes, True, None, True), np.empty(0)
    deck = Deck(ROWS, np.zeros(classes, int64), np.empty(0, int64), nothing, nothing, False)
    return graph, hand_for(deck, lanes, np.float64, zeros), sweep_for(graph, classes, lanes, np.float64, zeros)


def lane_bytes(classes: int) -> int:
    _, hand, sweep = scratch_for(classes, 1)
    return sum(array.nbytes for array in (*hand, *sweep))


@inlined
def sweep_attribute(
    graph: Graph, order: Words, categorical: bool, deck: Array, hand: Hand, sweep: Sweep, first: Word, stop: Word
) -> None:
    """Leave the best criteria in `sweep.best[0]`. Lane `first` of the scratch takes lane 0 of the deck."""
    classes = len(hand.sums)
    _set_scales(order, deck, hand, first, stop)
    if categorical:
        for label in range(classes):
            for lane in range(first, stop):
                sweep.running[label, lane] = sweep.best[0, lane] = 0.0
    else:
        begin_intervals(graph, sweep, first, stop)
    for position in range(len(order)):
        cards = deck[row_of(order[position])]
        for label in range(classes):
            gains, scales = hand.gains[label], hand.scales[label]
            for lane in range(first, stop):
                gains[lane] += _weight_in(label, cards[uint64(lane - first)]) * scales[lane]
        if position + 1 == len(order) or is_fresh(order[position + 1]):
            if categorical:
                take_most(hand, sweep, first, stop)
            else:
                pass_boundary(graph, hand, sweep, first, stop)
    if not categorical:
        end_intervals(graph, sweep, first, stop)


@inlined
def standardised(hand: Hand, sweep: Sweep, lane: Word) -> float32:
    """The sensitivities' sum above chance, over the spread that the class sizes give it."""
    variance = 0.0
    for label in range(len(hand.sums)):
        variance += 1 / max(float(hand.left[label, lane]), 1.0)
    return float32(max(sweep.best[0, lane] / _CLASS_WORTH - 1, 0.0) / math.sqrt(variance))


@inlined
def _weight_in(label: int, card: Word) -> float:
    return float(np.int32(card >> CLASS_BITS)) if card & CLASS_MASK == label else 0.0


@inlined
def _set_scales(order: Words, deck: Array, hand: Hand, first: Word, stop: Word) -> None:
    """From the rows that have the attribute, whose number in each class is left in `hand.left`."""
    for label in range(len(hand.sums)):
        rows, sums = hand.left[label], hand.sums[label]
        for lane in range(first, stop):
            rows[lane], sums[lane], hand.gains[label, lane] = 0, 0.0, 0.0
        for position in range(len(order)):
            cards = deck[row_of(order[position])]
            for lane in range(first, stop):
                card = cards[uint64(lane - first)]
                rows[lane] += card & CLASS_MASK == label
                sums[lane] += _weight_in(label, card)
        for lane in range(first, stop):
            hand.scales[label, lane] = math.floor(_CLASS_WORTH / max(sums[lane], 1.0))
