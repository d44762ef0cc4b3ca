"""Random permutations of several classes, dealt to the levels of an attribute one level at a time.

Each permutation has a lane: a column of the scratch arrays. Every function works on the lanes from
`first` to `stop`, which are a vector's worth on a CPU and a single one in a CUDA thread.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import int32, int64, uint32

from gpucta_kernels.arrays import Array, Floats, Ints, Word, Words
from gpucta_kernels.compiling import inlined, shared
from gpucta_kernels.hypergeometric import hypergeometric
from gpucta_kernels.streams import State, below, seeded

ROWS = 0  # Classes without weights, row by row.
CELLS = 1  # The same, a cell at a time.
PAIRS = 2  # Each class with its weight.
CLASSES = 3  # The classes alone: weights stay where they are.


class Deck(NamedTuple):
    """All that the null distribution depends on."""

    mode: int
    totals: Ints  # The rows of each class.
    sizes: Ints  # The rows of each level.
    scales: Floats  # The worth of a unit of weight in each class.
    weights: Floats  # Ascending within each class for PAIRS, and within each level for CLASSES.
    rescaled: bool  # Each permutation divides `scales` by its own total weight of each class.


class Hand(NamedTuple):
    """Scratch, with a column for each lane."""

    stream: Words  # Four words of state, and the latest pick.
    left: Words  # Row c: the rows not yet dealt of the classes below c.
    pool: Words  # PAIRS: the places of the weights not yet dealt.
    sums: Floats  # The weight dealt of each class.
    scales: Array
    gains: Array  # What the rows dealt so far of each class are worth.


def hand_for(deck: Deck, lanes: int, real: Any, zeros: Callable[..., Any] = np.zeros) -> Hand:
    classes = len(deck.totals)
    return Hand(
        zeros((5, lanes), uint32),
        zeros((classes + 1, lanes), uint32),
        zeros((len(deck.weights) if deck.mode == PAIRS else 1, lanes), uint32),
        zeros((classes, lanes), np.float64),
        zeros((classes, lanes), np.promote_types(real, np.float32)),
        zeros((classes, lanes), real),
    )


@inlined
def _state(hand: Hand, lane: Word) -> State:
    return hand.stream[0, lane], hand.stream[1, lane], hand.stream[2, lane], hand.stream[3, lane]


@inlined
def _keep(hand: Hand, lane: Word, state: State) -> None:
    hand.stream[0, lane], hand.stream[1, lane], hand.stream[2, lane], hand.stream[3, lane] = state


@inlined
def shuffle(deck: Deck, key: Word, indices: Ints, hand: Hand, first: Word, stop: Word) -> None:
    """Begin the permutations with these indices, one in each lane."""
    for turn in range(1 + deck.rescaled):  # A first deal finds each class's weight; the second repeats it.
        if turn:
            for row in range(len(deck.weights)):
                _deal_row(deck, row, hand, first, stop)
        dealt = int64(0)
        for label in range(len(deck.totals)):
            dealt += deck.totals[label]
            for lane in range(first, stop):
                total = hand.sums[label, lane] if turn and deck.totals[label] else 1.0
                hand.scales[label, lane] = deck.scales[label] / total
                hand.left[label + 1, lane] = dealt
                hand.sums[label, lane] = 0.0
        for lane in range(first, stop):
            _keep(hand, lane, seeded(key, indices[lane - first]))
    if deck.mode == PAIRS:
        for row in range(len(deck.weights)):
            for lane in range(first, stop):
                hand.pool[row, lane] = row


@inlined
def deal(deck: Deck, level: int, dealt: Word, hand: Hand, first: Word, stop: Word) -> None:
    """Deal one level, after `dealt` rows, and bring `gains` up to date."""
    if deck.mode == CELLS:
        for lane in range(first, stop):
            _deal_cells(deck.sizes[level], hand, lane)
    else:
        for row in range(dealt, dealt + deck.sizes[level]):
            _deal_row(deck, row, hand, first, stop)
    for label in range(len(deck.totals)):
        gains, scales, lower, upper = hand.gains[label], hand.scales[label], hand.left[label], hand.left[label + 1]
        if deck.mode == PAIRS or deck.mode == CLASSES:
            for lane in range(first, stop):
                gains[lane] = hand.sums[label, lane] * scales[lane]
        else:
            total = uint32(deck.totals[label])
            for lane in range(first, stop):
                scale = scales[lane]
                gains[lane] = type(scale)(int32(total - (upper[lane] - lower[lane]))) * scale


@shared
def _deal_row(deck: Deck, row: int, hand: Hand, first: Word, stop: Word) -> None:
    classes, picks = len(deck.totals), hand.stream[4]
    remaining = hand.left[classes, first]
    for lane in range(first, stop):
        state, picks[lane] = below(_state(hand, lane), remaining)
        _keep(hand, lane, state)
    if deck.mode == PAIRS:
        for lane in range(first, stop):
            _take_weight(deck, hand, lane)
    elif deck.mode == CLASSES:
        weight = deck.weights[row]
        for label in range(classes):
            sums, lower, upper = hand.sums[label], hand.left[label], hand.left[label + 1]
            for lane in range(first, stop):
                sums[lane] += weight if (lower[lane] <= picks[lane]) & (picks[lane] < upper[lane]) else 0.0
    for label in range(classes):
        upper = hand.left[label + 1]
        for lane in range(first, stop):
            upper[lane] -= uint32(picks[lane] < upper[lane])


@inlined
def _take_weight(deck: Deck, hand: Hand, lane: Word) -> None:
    """The pick names one of the rows left in its class. The class's last row takes its place in the pool."""
    pick, label, start = hand.stream[4, lane], int64(0), int64(0)
    for lower in range(len(deck.totals) - 1):
        passed = int64(hand.left[lower + 1, lane] <= pick)
        label += passed
        start += passed * deck.totals[lower]
    start -= int64(hand.left[label, lane])
    place = start + int64(pick)
    hand.sums[label, lane] += deck.weights[hand.pool[place, lane]]
    hand.pool[place, lane] = hand.pool[start + int64(hand.left[label + 1, lane]) - 1, lane]


@inlined
def _deal_cells(size: int, hand: Hand, lane: Word) -> None:
    state, classes = _state(hand, lane), len(hand.sums)
    total, passed, taken = int64(hand.left[classes, lane]), int64(0), int64(0)
    for label in range(classes):
        through = int64(hand.left[label + 1, lane])
        state, count = hypergeometric(state, through - passed, total - passed, size - taken)
        passed, taken = through, taken + count
        hand.left[label + 1, lane] = through - taken
    _keep(hand, lane, state)
