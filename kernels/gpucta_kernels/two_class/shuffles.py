"""Permutations of two classes with weights.

Weights are in fixed point, scaled for their class, positive for class 0 and negative for class 1,
so sums are exact and the same on any device. A permutation leaves their running sums in `pool`.
A cut then scores class 1's total plus the sum, or class 0's total less it.
"""

from numpy import int64, uint32, uint64

from gpucta_kernels.arrays import Floats, Ints, Word, Words
from gpucta_kernels.compiling import inlined, shared
from gpucta_kernels.streams import mixed, scaled
from gpucta_kernels.two_class.criterion import DEGENERATE
from gpucta_kernels.two_class.trials import BLOCKS, LENGTH, ONES, THRESHOLD
from gpucta_kernels.two_class.walks import NO_TALLY, tallied, tally_reaches

UNIT = 2.0**61  # The scaled weights of both classes add up to this.
_NEVER = 2**62


@inlined
def two_picks(key: Word, pair: int, length: int) -> tuple[Word, Word]:
    """For positions 2 * pair and the next: which of the rows not yet placed each takes.

    They come straight from the counter, so that one permutation's picks can be drawn as a vector.
    """
    bits = mixed(key, pair)
    return scaled(uint32(bits), length - 2 * pair), scaled(uint32(bits >> uint64(32)), length - 2 * pair - 1)


@inlined
def shuffle_step(pool: Ints, position: Word, pick: Word, total: Word) -> Word:
    """One step of a Fisher-Yates shuffle. The place that it frees takes the running sum."""
    taken = uint64(position) + uint64(pick)
    total += pool[taken]
    pool[taken] = pool[position]
    pool[position] = total
    return total


@inlined
def deal_step(pool: Ints, position: Word, pick: Word, ones_left: Word) -> Word:
    """Draw the class of a weight that stays in its place. `add_up` then makes the running sums."""
    one = int64(int64(pick) < ones_left)
    pool[position] *= 1 - 2 * one
    return ones_left - one


@shared
def class_sums(pool: Ints) -> tuple[Word, Word]:
    total0 = total1 = int64(0)
    for i in range(len(pool)):
        total0 += max(pool[i], 0)
        total1 -= min(pool[i], 0)
    return total0, total1


@shared
def add_up(pool: Ints, rescaled: bool) -> tuple[Word, Word]:
    """Turn dealt weights into running sums, and return the total of each class."""
    total0, total1 = class_sums(pool)
    if rescaled:
        scale0, scale1 = UNIT / 2 / total0, UNIT / 2 / total1
        for i in range(len(pool)):
            pool[i] = int64(max(pool[i] * scale0, 1.0) if pool[i] > 0 else min(pool[i] * scale1, -1.0))
        total0 = total1 = int64(UNIT / 2)
    total = int64(0)
    for i in range(len(pool)):
        total += pool[i]
        pool[i] = total
    return total0, total1


@shared
def sums_reach(
    sums: Ints, guide: Words, spec: Floats, totals: tuple[Word, Word], categorical: bool, rules: int
) -> bool:
    total0, total1 = totals
    threshold = int64(spec[THRESHOLD])
    # A rule that gets no row of some class right scores at most the other class's total.
    clear = threshold > max(total0, total1)
    if not clear and rules & DEGENERATE:
        return True
    if categorical:
        return _categories_reach(sums, guide, spec, total1, clear, rules)
    high = threshold - total1 if rules & 1 else _NEVER
    low = total0 - threshold if rules & 2 else -_NEVER
    if clear:
        return _any_beyond(sums, guide, 0, len(sums), low, high)
    return _any_beyond(sums, guide, _find(sums, 0, 1), _find(sums, 1, -1), -_NEVER, high) or _any_beyond(
        sums, guide, _find(sums, 1, 1), _find(sums, 0, -1), low, _NEVER
    )


@inlined
def _is_one(sums: Ints, position: int) -> bool:
    return sums[position] < (sums[position - 1] if position else 0)


@shared
def _find(sums: Ints, label: int, direction: int) -> int:
    """The first position of a class, or with a direction of -1 its last."""
    position = 0 if direction > 0 else len(sums) - 1
    while _is_one(sums, position) != label:
        position += direction
    return position


@shared
def _any_beyond(sums: Ints, may_cut: Words, first: int, stop: int, low: Word, high: Word) -> bool:
    # Most permutations are beyond nowhere, and a first look at the sums alone keeps `may_cut` out of the cache.
    least, most = high, low
    for i in range(uint64(first), uint64(stop)):
        least, most = min(least, sums[i]), max(most, sums[i])
    found = uint32(0)
    if least <= low or most >= high:
        for i in range(uint64(first), uint64(stop)):
            found |= uint32((sums[i] <= low) | (sums[i] >= high)) & may_cut[i]
    return found != 0


@shared
def _categories_reach(sums: Ints, ends: Words, spec: Floats, total1: Word, clear: bool, rules: int) -> bool:
    all_ones, all_zeros = int(spec[ONES]), int(spec[LENGTH] - spec[ONES])
    tally, first, before = NO_TALLY, 0, int64(0)
    for block in range(int(spec[BLOCKS])):
        stop, ones = int(ends[block]), 0
        for position in range(first, first if clear else stop):
            ones += _is_one(sums, position)
        zeros = stop - first - ones
        can_be_zero, can_be_one = clear or (zeros > 0 and ones < all_ones), clear or (ones > 0 and zeros < all_zeros)
        tally = tallied(tally, float(sums[stop - 1] - before), can_be_zero, can_be_one)
        first, before = stop, sums[stop - 1]
    return tally_reaches(tally, float(total1), spec[THRESHOLD], rules)
