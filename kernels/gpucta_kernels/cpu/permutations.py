"""Two-class permutation tests on the CPU.

Unweighted walks run as vector lanes, one for each permutation. Work is counted in units of one
trial by LANES permutations, which threads share out.
"""

from collections.abc import Callable

import numpy as np
from numpy import int64, uint32, uint64

from gpucta_kernels.arrays import Array, Floats, Ints, Word, Words
from gpucta_kernels.compiling import inlined, kernel
from gpucta_kernels.cpu.threads import pieces, spread
from gpucta_kernels.streams import mixed, seeded
from gpucta_kernels.two_class.shuffles import add_up, class_sums, deal_step, shuffle_step, sums_reach, two_picks
from gpucta_kernels.two_class.trials import (
    BLOCKS,
    CLASSES,
    LENGTH,
    ONES,
    PADDING,
    PAIRS,
    SCALE0,
    SCALE1,
    START,
    THRESHOLD,
    Trials,
    stream_key,
)
from gpucta_kernels.two_class.walks import NO_TALLY, UNBOUNDED, crosses, step, tally_reaches, with_category

LANES = 256
# Where each part of the lanes' state begins, after the four words of their streams.
_ONES_LEFT, _NOTE = 4 * LANES, 5 * LANES
_PICKS = 512

# (first unit, stop unit, first permutation, stop permutation)
Work = tuple[int, int, int, int]


def count_hits(
    trials: Trials, chosen: Ints, first: int, stop: int, threads: int, advance: Callable[[float], None]
) -> Ints:
    """How many of the permutations in [first, stop) reach each chosen trial's threshold. `advance` counts them."""
    specs = trials.specs[chosen]
    steps = np.repeat(specs[:, LENGTH] * LANES, -(-(stop - first) // LANES))
    longest = int(specs[:, LENGTH].max())

    def work(units: tuple[int, int]) -> Ints:
        hits = np.zeros(len(specs), int64)
        common = specs, (*units, first, stop), trials.seed, hits
        if trials.permuted != CLASSES:
            kind = trials.permuted, trials.categorical, trials.rules, trials.rescaled
            _shuffle(*common, kind, trials.guide, trials.values, aligned(longest, int64), aligned(_PICKS, uint32))
        elif trials.categorical:
            tallies = aligned(3 * LANES, np.float64)
            _walk_categories(*common, trials.rules, trials.guide, aligned(6 * LANES, uint32), tallies)
        else:
            _walk_ordered(*common, trials.bounds, aligned(6 * LANES, uint32))
        return hits

    shares = pieces(steps * (0.15 if trials.permuted == CLASSES else 1.0) + 500, threads)
    total = np.zeros(len(specs), int64)
    for (begin, end), hits in zip(shares, spread(work, shares, threads), strict=True):
        total += hits
        advance((end - begin) / len(steps) * (stop - first))
    return total


def aligned(size: int, dtype: type) -> Array:
    """Scratch that begins on a cache line, so that no vector straddles two."""
    raw: Array = np.empty(size + 64, dtype)
    return raw[-raw.ctypes.data % 64 // raw.itemsize :][:size]


@inlined
def _unit(unit: int, work: Work) -> tuple[int, int, int]:
    """A unit's trial, its first permutation, and how many it has."""
    trial, part = divmod(unit, (work[3] - work[2] + LANES - 1) // LANES)
    first = work[2] + part * LANES
    return trial, first, min(LANES, work[3] - first)


@inlined
def _begin(lanes: Words, key: Word, first: int, ones: int, note: int) -> None:
    for lane in range(LANES):
        lanes[lane], lanes[LANES + lane], lanes[2 * LANES + lane], lanes[3 * LANES + lane] = seeded(key, first + lane)
        lanes[_ONES_LEFT + lane], lanes[_NOTE + lane] = ones, note


@inlined
def _advance(lanes: Words, rows_left: int, steps: int, least: Words, width: Words, checked: bool) -> None:
    """`steps` and `checked` must be constants: then the state stays in registers from step to step."""
    for lane in range(LANES):
        state = lanes[lane], lanes[LANES + lane], lanes[2 * LANES + lane], lanes[3 * LANES + lane]
        ones_left, crossed = lanes[_ONES_LEFT + lane], False
        for i in range(steps):
            state, ones_left = step(state, ones_left, rows_left - i)
            if checked:
                crossed |= crosses(ones_left, least[i], width[i])
        lanes[lane], lanes[LANES + lane], lanes[2 * LANES + lane], lanes[3 * LANES + lane] = state
        lanes[_ONES_LEFT + lane] = ones_left
        if checked:
            lanes[_NOTE + lane] |= uint32(crossed)


@kernel
def _walk_ordered(specs: Floats, work: Work, seed: int, hits: Ints, bounds: Words, lanes: Words) -> None:
    for unit in range(work[0], work[1]):
        trial, first, count = _unit(unit, work)
        start, length = int(specs[trial, START]), int(specs[trial, LENGTH])
        _begin(lanes, stream_key(seed, specs[trial]), first, int(specs[trial, ONES]), 0)
        last = length
        while last and bounds[1, start + last - 1] == UNBOUNDED:
            last -= 1
        for position in range(0, last, PADDING):
            least, width = bounds[0, start + position :], bounds[1, start + position :]
            narrowest = width[0]
            for i in range(1, PADDING):
                narrowest = min(narrowest, width[i])
            if narrowest == UNBOUNDED:
                _advance(lanes, length - position, PADDING, least, width, False)
            else:
                _advance(lanes, length - position, PADDING, least, width, True)
        for lane in range(count):
            hits[trial] += lanes[_NOTE + lane]


@kernel
def _walk_categories(
    specs: Floats, work: Work, seed: int, hits: Ints, rules: int, ends: Words, lanes: Words, tallies: Floats
) -> None:
    for unit in range(work[0], work[1]):
        trial, first, count = _unit(unit, work)
        spec = specs[trial]
        start, length, ones = int(spec[START]), int(spec[LENGTH]), int(spec[ONES])
        sizes = length - ones, ones, spec[SCALE0], spec[SCALE1]
        _begin(lanes, stream_key(seed, spec), first, ones, ones)
        for lane in range(LANES):
            tallies[lane], tallies[LANES + lane], tallies[2 * LANES + lane] = NO_TALLY
        position = 0
        for block in range(int(spec[BLOCKS])):
            rows = int(ends[start + block]) - position
            for _ in range(rows // PADDING):
                _advance(lanes, length - position, PADDING, ends, ends, False)
                position += PADDING
            for _ in range(rows % PADDING):
                _advance(lanes, length - position, 1, ends, ends, False)
                position += 1
            for lane in range(LANES):
                tally = tallies[lane], tallies[LANES + lane], tallies[2 * LANES + lane]
                tally = with_category(tally, rows, int64(lanes[_NOTE + lane]) - int64(lanes[_ONES_LEFT + lane]), sizes)
                tallies[lane], tallies[LANES + lane], tallies[2 * LANES + lane] = tally
                lanes[_NOTE + lane] = lanes[_ONES_LEFT + lane]
        for lane in range(count):
            tally = tallies[lane], tallies[LANES + lane], tallies[2 * LANES + lane]
            hits[trial] += tally_reaches(tally, spec[SCALE1] * ones, spec[THRESHOLD], rules)


@kernel
def _shuffle(
    specs: Floats,
    work: Work,
    seed: int,
    hits: Ints,
    kind: tuple[int, bool, int, bool],
    guides: Words,
    all_values: Ints,
    scratch: Ints,
    picks: Words,
) -> None:
    permuted, categorical, rules, rescaled = kind
    for unit in range(work[0], work[1]):
        trial, first, count = _unit(unit, work)
        spec = specs[trial]
        start, length = int(spec[START]), int(spec[LENGTH])
        values, pool = all_values[start : start + length], scratch[:length]
        totals = class_sums(values)
        for index in range(first, first + count):
            key = mixed(stream_key(seed, spec), index)
            for i in range(length):
                pool[i] = values[i]
            running = 0 if permuted == PAIRS else int(spec[ONES])
            for done in range(0, length, _PICKS):
                size, rest = min(_PICKS, length - done), pool[done:]
                for i in range((size + 1) // 2):
                    picks[uint64(2 * i)], picks[uint64(2 * i + 1)] = two_picks(key, done // 2 + i, length)
                if permuted == PAIRS:
                    for i in range(size):
                        running = shuffle_step(rest, uint64(i), picks[i], running)
                else:
                    for i in range(size):
                        running = deal_step(rest, uint64(i), picks[i], running)
            if permuted != PAIRS:
                totals = add_up(pool, rescaled)
            hits[trial] += sums_reach(pool, guides[start:], spec, totals, categorical, rules)
