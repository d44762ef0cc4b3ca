"""Joint permutations on the CPU. A deck is one cache line wide, and its lanes' sums stay in vector registers."""

from typing import Any

import numpy as np
from numpy import float32, uint32, uint64

from gpucta_kernels.arrays import Array, Flags, Ints, Word, Words
from gpucta_kernels.compiling import inlined, kernel
from gpucta_kernels.cpu.lanes import aligned
from gpucta_kernels.cpu.registers import registers
from gpucta_kernels.joint import several
from gpucta_kernels.joint.decks import Attributes, Pack, drawn_class, shuffle_in
from gpucta_kernels.joint.two_class import Totals, added, at_cut, counted, standardised
from gpucta_kernels.orders import is_fresh, row_of
from gpucta_kernels.several_classes.dealing import Hand
from gpucta_kernels.several_classes.graph import Graph
from gpucta_kernels.several_classes.permutations import Sweep
from gpucta_kernels.streams import State, seeded

LANES = 64
# Where the parts of the lanes' scratch begin, and where it ends.
_ONES_LEFT, _STREAMS = 4 * LANES, 5 * LANES
_TOTAL, _PEAK, _RISE, _FALL, _SUMS = (LANES * part for part in range(5))
_TOTALS = 3 * LANES


def statistics(pack: Pack, attributes: Attributes, key: Word, first: int, stop: int) -> Array:
    """(attributes, permutations): the standardised criterion under those from `first` to `stop`."""
    found, ones, deck = np.empty((len(attributes[1]), stop - first), float32), pack.ones, _deck(pack)
    for begin in range(first, stop, LANES):
        _deal(pack.moving, pack.staying, ones, key, begin, deck)
        _sweep(pack, attributes, deck, found, begin - first)
    return found


def observed_statistics(pack: Pack, attributes: Attributes) -> Array:
    """(attributes, 1). The very arithmetic of the permutations, so that a tie with one is exact."""
    found, deck = np.empty((len(attributes[1]), 1), float32), _deck(pack)
    deck[:] = pack.observed[:, None]
    _sweep(pack, attributes, deck, found, 0)
    return found


def _deck(pack: Pack) -> Array:
    return aligned(len(pack.moving) * LANES, pack.moving.dtype.type).reshape(-1, LANES)


def _sweep(pack: Pack, attributes: Attributes, deck: Array, found: Array, column: int) -> None:
    if pack.classes > 2:
        _several(*attributes, deck, *several.scratch_for(pack.classes, LANES), found, column)
    else:
        totals: Array = np.zeros((2, _TOTALS), pack.whole)
        (_weighted if pack.weighted else _unweighted)(*attributes, deck, totals, found, column)


@inlined
def _stream(streams: Words, lane: Word) -> State:
    return streams[lane], streams[LANES + lane], streams[2 * LANES + lane], streams[3 * LANES + lane]


@inlined
def _keep(streams: Words, lane: Word, state: State) -> None:
    streams[lane], streams[LANES + lane], streams[2 * LANES + lane], streams[3 * LANES + lane] = state


@kernel
def _deal(moving: Array, staying: Array, ones: int, key: Word, first: int, deck: Array) -> None:
    rows, streams = len(deck), registers(_STREAMS, uint32)
    for lane in range(LANES):
        _keep(streams, lane, seeded(key, first + lane))
        streams[_ONES_LEFT + lane] = ones
    for row in range(rows):
        if ones:
            for lane in range(LANES):
                state, ones_left, label = drawn_class(_stream(streams, lane), streams[_ONES_LEFT + lane], rows - row)
                _keep(streams, lane, state)
                streams[_ONES_LEFT + lane], deck[row, lane] = ones_left, label
        else:
            for lane in range(LANES):
                _keep(streams, lane, shuffle_in(_stream(streams, lane), moving[row], deck, row, lane))
    for row in range(rows):
        stays = staying[row]
        for lane in range(LANES):
            deck[row, lane] |= stays


@kernel
def _unweighted(
    orders: Words, lengths: Ints, categorical: Flags, deck: Array, totals: Array, found: Array, column: int
) -> None:
    _two_classes(orders, lengths, categorical, deck, totals, found, column, False)


@kernel
def _weighted(
    orders: Words, lengths: Ints, categorical: Flags, deck: Array, totals: Array, found: Array, column: int
) -> None:
    _two_classes(orders, lengths, categorical, deck, totals, found, column, True)


@inlined
def _two_classes(
    orders: Words,
    lengths: Ints,
    categorical: Flags,
    deck: Array,
    totals: Array,
    found: Array,
    column: int,
    weighted: bool,
) -> None:
    whole, everyone, present = totals.dtype.type, totals[0], totals[1]
    _count(orders[0, : len(deck)], deck, everyone, 1, whole)
    for j in range(len(orders)):
        for i in range(_TOTALS):
            present[i] = everyone[i]
        _count(orders[j, lengths[j] : len(deck)], deck, present, -1, whole)
        order, peaks = orders[j, : lengths[j]], registers(LANES, whole)
        if categorical[j]:
            _walk(order, deck, present, peaks, True, weighted, whole)
        else:
            _walk(order, deck, present, peaks, False, weighted, whole)
        results = found[j, column : column + LANES]
        for lane in range(len(results)):
            results[lane] = standardised(peaks[lane], len(order), _totals(present, lane))


@inlined
def _totals(totals: Array, lane: int) -> Totals:
    return totals[lane], totals[LANES + lane], totals[2 * LANES + lane]


@inlined
def _count(entries: Words, deck: Array, totals: Array, sign: int, whole: Any) -> None:
    for i in range(len(entries)):
        row = row_of(entries[i])
        for lane in range(LANES):
            sums = counted(_totals(totals, lane), deck[row, lane], sign, whole)
            totals[lane], totals[LANES + lane], totals[2 * LANES + lane] = sums


@inlined
def _walk(
    order: Words, deck: Array, totals: Array, peaks: Array, categorical: bool, weighted: bool, whole: Any
) -> None:
    sums = registers(_SUMS, whole)
    for lane in range(LANES):
        _, weight0, weight1 = _totals(totals, lane)
        sums[_TOTAL + lane], sums[_PEAK + lane], sums[_RISE + lane], sums[_FALL + lane] = 0, 0, weight0, -weight1
    for position in range(len(order)):
        entry = order[position]
        for lane in range(LANES):
            total, peak = sums[_TOTAL + lane], sums[_PEAK + lane]
            if is_fresh(entry):
                total, peak = at_cut(total, peak, categorical, whole)
            total = added(total, deck[row_of(entry), lane], sums[_RISE + lane], sums[_FALL + lane], weighted, whole)
            sums[_TOTAL + lane], sums[_PEAK + lane] = total, peak
    for lane in range(LANES):
        peaks[lane] = at_cut(sums[_TOTAL + lane], sums[_PEAK + lane], categorical, whole)[1]


@kernel
def _several(
    orders: Words,
    lengths: Ints,
    categorical: Flags,
    deck: Array,
    graph: Graph,
    hand: Hand,
    sweep: Sweep,
    found: Array,
    column: int,
) -> None:
    for j in range(len(orders)):
        results = found[j, column : column + LANES]
        order, lanes = orders[j, : lengths[j]], uint64(len(results))
        several.sweep_attribute(graph, order, categorical[j], deck, hand, sweep, uint64(0), lanes)
        for lane in range(len(results)):
            results[lane] = several.standardised(hand, sweep, lane)
