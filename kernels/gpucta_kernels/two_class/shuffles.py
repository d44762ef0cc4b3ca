"""Permutations of two classes in which a row's class and weight move together.

Weights are in fixed point, scaled for their class, positive for class 0 and negative for class 1,
so sums are exact and the same on any device. A cut scores class 1's total plus the sum of the
weights on its left, or class 0's total less it.

A permutation drops each row into a random bucket, and then shuffles each bucket, which is uniform
(Rao, 1961; Sandelius, 1962). The buckets' totals bound every running sum, so most permutations are
decided without the shuffle.
"""

from numpy import int64, uint32, uint64

from gpucta_kernels.arrays import Floats, Ints, Word, Words
from gpucta_kernels.compiling import inlined, shared
from gpucta_kernels.streams import mixed, scaled
from gpucta_kernels.two_class.criterion import DEGENERATE
from gpucta_kernels.two_class.trials import BLOCKS, BUCKET_BITS, LENGTH, ONES, THRESHOLD
from gpucta_kernels.two_class.walks import NO_TALLY, tallied, tally_reaches

UNIT = 2.0**61  # The scaled weights of both classes add up to this.
DRAWS = 512  # Random words are drawn this many at a time, as a vector.
_NEVER = 2**62

# (the rows' pool, the buckets' figures, random words)
Scratch = tuple[Ints, Ints, Words]


def bucket_bits(may_cut: Words) -> int:
    """log2 of the buckets that suit an ordered attribute. Their bounds are too loose where one value is most rows."""
    rows = len(may_cut)
    worthwhile = rows >= 128 and may_cut[rows // 4 : rows - rows // 4].sum() > 1
    return min((rows.bit_length() + 4) // 2, 16) * bool(worthwhile)


def scratch_sizes(specs: Floats) -> tuple[int, int, int]:
    return int(specs[:, LENGTH].max()), 2 << int(specs[:, BUCKET_BITS].max()), DRAWS


@shared
def class_sums(values: Ints) -> tuple[Word, Word]:
    total0 = total1 = int64(0)
    for i in range(len(values)):
        total0 += max(values[i], 0)
        total1 -= min(values[i], 0)
    return total0, total1


@inlined
def shuffle_reaches(
    key: Word,
    values: Ints,
    guide: Words,
    spec: Floats,
    totals: tuple[Word, Word],
    kind: tuple[bool, int],
    scratch: Scratch,
) -> bool:
    """Whether the permutation with this key reaches the threshold. `values` ascend; `kind` is (categorical, rules)."""
    (total0, total1), (categorical, rules), threshold = totals, kind, int64(spec[THRESHOLD])
    # A rule that gets no row of some class right scores at most the other class's total.
    clear = threshold > max(total0, total1)
    if not clear and rules & DEGENERATE:
        return True
    high = threshold - total1 if rules & 1 else _NEVER
    low = total0 - threshold if rules & 2 else -_NEVER
    if clear and spec[BUCKET_BITS]:
        may_reach, reaches_uncut = _bucket_bounds(key, values, spec, low, high, scratch)
        if not may_reach or (reaches_uncut and spec[BLOCKS] == spec[LENGTH]):
            return may_reach
    shuffle_sums(key, values, spec, scratch)
    sums = scratch[0][: len(values)]
    if categorical:
        return _categories_reach(sums, guide, spec, total1, clear, rules)
    if clear:
        return _any_beyond(sums, guide, 0, len(sums), low, high)
    return _any_beyond(sums, guide, _find(sums, 0, 1), _find(sums, 1, -1), -_NEVER, high) or _any_beyond(
        sums, guide, _find(sums, 1, 1), _find(sums, 0, -1), low, _NEVER
    )


@inlined
def shuffle_sums(key: Word, values: Ints, spec: Floats, scratch: Scratch) -> None:
    """Leave the permuted values' running sums in the pool. Each takes the place that a Fisher-Yates step frees."""
    pool, ends, draws = scratch
    length, total, bucket, end = len(values), int64(0), 0, 0
    _gather(key, values, spec, scratch)
    for first in range(0, length, DRAWS):
        position, stop = first, min(first + DRAWS, length)
        for i in range((stop - first + 1) // 2):
            bits = mixed(key, length + first // 2 + i)
            draws[uint64(2 * i)], draws[uint64(2 * i + 1)] = uint32(bits), uint32(bits >> uint64(32))
        while position < stop:
            while end == position:
                bucket, end = bucket + 1, ends[bucket]
            for place in range(uint64(position), uint64(min(end, stop))):
                taken = place + uint64(scaled(draws[place - uint64(first)], uint64(end) - place))
                total += pool[taken]
                pool[taken] = pool[place]
                pool[place] = total
            position = min(end, stop)


@inlined
def _draw_buckets(key: Word, first: int, spec: Floats, draws: Words) -> int:
    """The bucket of each of the next rows, and how many there are."""
    size, mask = min(DRAWS, int(spec[LENGTH]) - first), uint32((1 << int(spec[BUCKET_BITS])) - 1)
    half = uint64((size + 3) // 4 * 2)
    for i in range(half >> uint64(1)):
        bits = mixed(key, uint64(first // 4) + i)
        draws[i + i], draws[i + i + uint64(1)] = uint32(bits), uint32(bits >> uint64(32))
    for i in range(half):
        draws[i], draws[half + i] = draws[i] & mask, (draws[i] >> uint32(16)) & mask
    return size


@inlined
def _bucket_bounds(key: Word, values: Ints, spec: Floats, low: Word, high: Word, scratch: Scratch) -> tuple[bool, bool]:
    """Whether some running sum may be beyond the bounds, and whether one at the end of a bucket is."""
    _, sums, draws = scratch
    count = 1 << int(spec[BUCKET_BITS])
    for i in range(2 * count):
        sums[i] = 0
    falls, rises = sums[:count], sums[count:]
    for first in range(0, len(values), DRAWS):
        size, rest = _draw_buckets(key, first, spec, draws), values[first:]
        ones = min(max(int(spec[ONES]) - first, 0), size)
        for i in range(uint64(ones)):
            falls[draws[i]] += rest[i]
        for i in range(uint64(ones), uint64(size)):
            rises[draws[i]] += rest[i]
    total, may_reach, reaches = int64(0), False, False
    for i in range(uint64(count)):
        if total + rises[i] >= high or total + falls[i] <= low:
            may_reach = True
            reaches |= not low < total + rises[i] + falls[i] < high
        total += rises[i] + falls[i]
    return may_reach, reaches


@inlined
def _gather(key: Word, values: Ints, spec: Floats, scratch: Scratch) -> None:
    """Put the values in the pool bucket by bucket, and note where each bucket ends."""
    pool, ends, draws = scratch
    count = 1 << int(spec[BUCKET_BITS])
    if count == 1:
        for i in range(len(values)):
            pool[i] = values[i]
        ends[0] = len(values)
        return
    for i in range(count + 1):
        ends[i] = 0
    for first in range(0, len(values), DRAWS):
        for i in range(_draw_buckets(key, first, spec, draws)):
            ends[uint64(draws[i]) + uint64(1)] += 1
    for i in range(count):
        ends[i + 1] += ends[i]
    for first in range(0, len(values), DRAWS):
        rest = values[first:]
        for i in range(_draw_buckets(key, first, spec, draws)):
            pool[uint64(ends[draws[i]])] = rest[i]
            ends[draws[i]] += 1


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


@inlined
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
