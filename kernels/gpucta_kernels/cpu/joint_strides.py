"""The running sum of `joint.two_class` in 16 bits, for a complete ordered attribute without weights.

After j rows of which c are class 1, the sum has moved by c * rows - j * ones. Within a short stride, c * q - j * a
ranks those moves in the same order, if no fraction with a denominator up to STRIDE lies between a / q and
ones / rows. So a stride is walked in these small keys, and only its highest, lowest and last are turned back.
"""

from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from numpy import float32, int16, int32

from gpucta_kernels.arrays import Array, Word, Words
from gpucta_kernels.compiling import inlined
from gpucta_kernels.cpu.joint_decks import LANES, fetch_ahead
from gpucta_kernels.cpu.registers import registers
from gpucta_kernels.joint.two_class import added
from gpucta_kernels.orders import is_fresh, row_of

STRIDE = 127  # q is below twice this, so a key fits.
_HIGH, _LOW, _KEYS = LANES, 2 * LANES, 3 * LANES
_FAR = 2**15 - 1

# (rows, ones, q, a, the inverse of -a modulo q)
Ratio = tuple[int, int, int, int, int]


@lru_cache(maxsize=64)
def ratio_of(rows: int, ones: int) -> Ratio:
    """The share of class 1 itself if its denominator is small; else the mediant of its neighbours that have one."""
    share = Fraction(ones, rows)
    if share.denominator > STRIDE:
        below = max(Fraction(ones * d // rows, d) for d in range(1, STRIDE + 1))
        above = min(Fraction(ones * d // rows + 1, d) for d in range(1, STRIDE + 1))
        share = Fraction(below.numerator + above.numerator, below.denominator + above.denominator)
    return rows, ones, share.denominator, share.numerator, pow(-share.numerator, -1, share.denominator)


@inlined
def walk_in_strides(order: Words, deck: Array, ratio: Ratio, peaks: Array, whole: Any) -> None:
    totals, keys, moves = registers(LANES, whole), registers(_KEYS, int16), registers(_KEYS, whole)
    rise, fall = int16(ratio[2] - ratio[3]), int16(-ratio[3])
    for lane in range(LANES):
        totals[lane] = peaks[lane] = 0
    for first in range(0, len(order), STRIDE):
        for lane in range(LANES):
            keys[lane], keys[_HIGH + lane], keys[_LOW + lane] = 0, -_FAR, _FAR
        cut, stop = False, min(first + STRIDE, len(order))
        for position in range(np.uint64(first), np.uint64(stop)):
            entry = order[position]
            fetch_ahead(order, position, deck)
            cut |= is_fresh(entry)
            for lane in range(LANES):
                key, highest, lowest = keys[lane], keys[_HIGH + lane], keys[_LOW + lane]
                if is_fresh(entry):
                    highest, lowest = max(highest, key), min(lowest, key)
                keys[_HIGH + lane], keys[_LOW + lane] = highest, lowest
                keys[lane] = added(key, deck[row_of(entry), lane], rise, fall, False, int16)
        for i in range(_HIGH, _KEYS):
            moves[i] = _move(keys[i], _steps_to(keys[i], ratio), ratio, whole)
        for lane in range(LANES):
            high, low = whole(totals[lane] + moves[_HIGH + lane]), whole(totals[lane] + moves[_LOW + lane])
            peaks[lane] = max(peaks[lane], max(high, whole(-low))) if cut else peaks[lane]
            totals[lane] += _move(keys[lane], int32(stop - first), ratio, whole)


@inlined
def _steps_to(key: Word, ratio: Ratio) -> Word:
    """A key fixes j modulo q. Where that leaves a choice, each gives the same move."""
    q, multiple = int32(ratio[2]), int32(key * int32(ratio[4]))
    j = int32(multiple - int32(q * _quotient(multiple, q)))
    return int32(j + q) if j < 0 else j


@inlined
def _move(key: Word, j: Word, ratio: Ratio, whole: Any) -> Word:
    c = _quotient(int32(key + int32(j * int32(ratio[3]))), int32(ratio[2]))
    return whole(whole(c * whole(ratio[0])) - whole(j * whole(ratio[1])))


@inlined
def _quotient(number: Word, q: Word) -> Word:
    """To the nearest, if it is within _FAR. numba's own rounding is a call, which stops the vectoriser."""
    return int32(int32(float32(number) * (float32(1) / float32(q)) + float32(_FAR + 1.5)) - (_FAR + 1))
