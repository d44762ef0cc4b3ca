"""Two classes under a deck of permutations. The lanes' sums stay in vector registers."""

from typing import Any

import numpy as np

from gpucta_kernels.arrays import Array, Flags, Ints, Words
from gpucta_kernels.compiling import inlined, kernel
from gpucta_kernels.cpu.joint_decks import LANES, fetch_ahead
from gpucta_kernels.cpu.joint_strides import Ratio, ratio_of, walk_in_strides
from gpucta_kernels.cpu.registers import registers
from gpucta_kernels.joint.decks import Attributes, Pack
from gpucta_kernels.joint.two_class import Totals, added, at_cut, counted, standardised
from gpucta_kernels.orders import is_fresh, row_of

# Where the parts of the lanes' scratch begin, and where it ends.
_TOTAL, _PEAK, _RISE, _FALL, _SUMS = (LANES * part for part in range(5))
_TOTALS = 3 * LANES


def sweep_two_classes(pack: Pack, attributes: Attributes, deck: Array, found: Array, column: int) -> None:
    """Put the statistics in `found`, from this column on."""
    totals: Array = np.zeros((2, _TOTALS), pack.whole)
    ratio = ratio_of(len(deck), pack.ones)
    (_weighted if pack.weighted else _unweighted)(*attributes, deck, totals, found, column, ratio)


@kernel
def _unweighted(
    orders: Words,
    lengths: Ints,
    categorical: Flags,
    deck: Array,
    totals: Array,
    found: Array,
    column: int,
    ratio: Ratio,
) -> None:
    _sweep(orders, lengths, categorical, deck, totals, found, column, ratio, False)


@kernel
def _weighted(
    orders: Words,
    lengths: Ints,
    categorical: Flags,
    deck: Array,
    totals: Array,
    found: Array,
    column: int,
    ratio: Ratio,
) -> None:
    _sweep(orders, lengths, categorical, deck, totals, found, column, ratio, True)


@inlined
def _sweep(
    orders: Words,
    lengths: Ints,
    categorical: Flags,
    deck: Array,
    totals: Array,
    found: Array,
    column: int,
    ratio: Ratio,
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
        elif not weighted and len(order) == len(deck):
            walk_in_strides(order, deck, ratio, peaks, whole)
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
    sums = registers(_TOTALS, whole)
    for i in range(_TOTALS):
        sums[i] = totals[i]
    for position in range(len(entries)):
        fetch_ahead(entries, position, deck)
        for lane in range(LANES):
            totals_so_far = sums[lane], sums[LANES + lane], sums[2 * LANES + lane]
            card = deck[row_of(entries[position]), lane]
            sums[lane], sums[LANES + lane], sums[2 * LANES + lane] = counted(totals_so_far, card, sign, whole)
    for i in range(_TOTALS):
        totals[i] = sums[i]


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
        fetch_ahead(order, position, deck)
        for lane in range(LANES):
            total, peak = sums[_TOTAL + lane], sums[_PEAK + lane]
            if is_fresh(entry):
                total, peak = at_cut(total, peak, categorical, whole)
            total = added(total, deck[row_of(entry), lane], sums[_RISE + lane], sums[_FALL + lane], weighted, whole)
            sums[_TOTAL + lane], sums[_PEAK + lane] = total, peak
    for lane in range(LANES):
        peaks[lane] = at_cut(sums[_TOTAL + lane], sums[_PEAK + lane], categorical, whole)[1]
