"""Two-class permutation tests on a GPU: one thread for each permutation.

Neighbouring threads take the same trial, so they read its bounds as one broadcast.
"""

from collections.abc import Callable

from numpy import int64, uint32, uint64

from gpucta_kernels.arrays import Floats, Ints, Words
from gpucta_kernels.compiling import inlined
from gpucta_kernels.cuda.device import cuda, cuda_kernel, launch, threads_within, to_device, to_host, zeros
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
from gpucta_kernels.two_class.walks import NO_TALLY, crosses, step, tally_reaches, with_category

# Steps in one launch: a fraction of a second, for Ctrl-C and for the watchdog of a card that drives a screen.
_WALK_STEPS, _SHUFFLE_STEPS = 5e10, 2e9
_ENOUGH_THREADS = 1 << 17

# (first permutation, how many, log2 of the threads given to each trial). A shift spares threads a division.
Draws = tuple[int, int, int]


def count_hits(
    trials: Trials, chosen: Ints, first: int, stop: int, threads: int, advance: Callable[[float], None]
) -> Ints:
    """As on the CPU, with the same counts."""
    specs = trials.specs[chosen]
    device_specs, hits = to_device(specs), zeros(len(specs), int64)
    walking = trials.permuted == CLASSES
    guide = to_device(trials.bounds if walking and not trials.categorical else trials.guide)
    size = max((_WALK_STEPS if walking else _SHUFFLE_STEPS) / specs[:, LENGTH].sum(), _ENOUGH_THREADS / len(specs), 1)
    size = 1 << (int(size).bit_length() - 1)
    if not walking:
        values, longest = to_device(trials.values), int(specs[:, LENGTH].max())
        pools = zeros((longest, threads_within(len(specs) * (stop - first), 8 * longest)), int64)
    for begin in range(first, stop, size):
        count = min(size, stop - begin)
        shift = (count - 1).bit_length()
        common = device_specs, (begin, count, shift), trials.seed, hits
        if not walking:
            kind = trials.permuted, int(trials.categorical), trials.rules, int(trials.rescaled)
            launch(shuffle, pools.shape[1], *common, kind, guide, values, pools)
        elif trials.categorical:
            launch(walk_categories, len(specs) << shift, *common, trials.rules, guide)
        else:
            launch(walk_ordered, len(specs) << shift, *common, guide)
        total = to_host(hits)
        advance(count)
    return total


@inlined
def _task(task: int, draws: Draws) -> tuple[int, int]:
    """A thread's trial, and its permutation or -1."""
    first, count, shift = draws
    offset = task & ((1 << shift) - 1)
    return task >> shift, first + offset if offset < count else -1


@cuda_kernel
def walk_ordered(specs: Floats, draws: Draws, seed: int, hits: Ints, bounds: Words) -> None:
    for task in range(cuda.grid(1), len(specs) << draws[2], cuda.gridsize(1)):
        trial, index = _task(task, draws)
        if index < 0:
            continue
        spec = specs[trial]
        place, rows_left, ones_left = uint64(spec[START]), uint32(spec[LENGTH]), uint32(spec[ONES])
        state, crossed = seeded(stream_key(seed, spec), index), False
        for _ in range((int(spec[LENGTH]) + PADDING - 1) // PADDING):
            for i in range(PADDING):
                state, ones_left = step(state, ones_left, uint32(rows_left - uint32(i)))
                crossed |= crosses(ones_left, bounds[0, place + uint64(i)], bounds[1, place + uint64(i)])
            place, rows_left = place + uint64(PADDING), uint32(rows_left - uint32(PADDING))
        if crossed:
            cuda.atomic.add(hits, trial, 1)


@cuda_kernel
def walk_categories(specs: Floats, draws: Draws, seed: int, hits: Ints, rules: int, ends: Words) -> None:
    for task in range(cuda.grid(1), len(specs) << draws[2], cuda.gridsize(1)):
        trial, index = _task(task, draws)
        if index < 0:
            continue
        spec = specs[trial]
        start, length, ones = int(spec[START]), int(spec[LENGTH]), int(spec[ONES])
        sizes = length - ones, ones, spec[SCALE0], spec[SCALE1]
        state, ones_left, rows_left, tally = (
            seeded(stream_key(seed, spec), index),
            uint32(ones),
            uint32(length),
            NO_TALLY,
        )
        for block in range(int(spec[BLOCKS])):
            rows_before, ones_before, rows_after = (
                int64(rows_left),
                int64(ones_left),
                uint32(length - ends[start + block]),
            )
            while rows_left > rows_after:
                state, ones_left = step(state, ones_left, rows_left)
                rows_left = uint32(rows_left - uint32(1))
            tally = with_category(tally, rows_before - int64(rows_left), ones_before - int64(ones_left), sizes)
        if tally_reaches(tally, spec[SCALE1] * ones, spec[THRESHOLD], rules):
            cuda.atomic.add(hits, trial, 1)


@cuda_kernel
def shuffle(
    specs: Floats,
    draws: Draws,
    seed: int,
    hits: Ints,
    kind: tuple[int, int, int, int],
    guides: Words,
    all_values: Ints,
    pools: Ints,
) -> None:
    """Each thread has a column of `pools`, so that all but the picked row are read and written side by side."""
    permuted, categorical, rules, rescaled = kind
    for task in range(cuda.grid(1), len(specs) << draws[2], cuda.gridsize(1)):
        trial, index = _task(task, draws)
        if index < 0:
            continue
        spec = specs[trial]
        start, length, key = int(spec[START]), int(spec[LENGTH]), mixed(stream_key(seed, spec), index)
        values, pool = all_values[start : start + length], pools[:length, cuda.grid(1)]
        for i in range(length):
            pool[i] = values[i]
        running = int64(0 if permuted == PAIRS else spec[ONES])
        for i in range(length):
            picks = two_picks(key, i >> 1, length)
            pick = picks[1] if i & 1 else picks[0]
            running = shuffle_step(pool, i, pick, running) if permuted == PAIRS else deal_step(pool, i, pick, running)
        totals = class_sums(values) if permuted == PAIRS else add_up(pool, rescaled > 0)
        if sums_reach(pool, guides[start:], spec, totals, categorical > 0, rules):
            cuda.atomic.add(hits, trial, 1)
