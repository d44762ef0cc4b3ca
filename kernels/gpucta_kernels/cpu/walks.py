"""Two-class permutations without weights, on the CPU."""

from numpy import int64, uint32

from gpucta_kernels.arrays import Floats, Ints, Words
from gpucta_kernels.compiling import inlined, kernel
from gpucta_kernels.cpu.lanes import LANES, NOTE, ONES_LEFT, Work, begin, load, load_tally, store, store_tally, unit_of
from gpucta_kernels.two_class.trials import BLOCKS, LENGTH, ONES, PADDING, SCALE0, SCALE1, START, THRESHOLD, stream_key
from gpucta_kernels.two_class.walks import NO_TALLY, UNBOUNDED, crosses, step, tally_reaches, with_category


@inlined
def _advance(lanes: Words, rows_left: int, steps: int, least: Words, width: Words, checked: bool) -> None:
    """`steps` and `checked` must be constants: then the state stays in registers from step to step."""
    for lane in range(LANES):
        (state, ones_left), crossed = load(lanes, lane), False
        for i in range(steps):
            state, ones_left = step(state, ones_left, rows_left - i)
            if checked:
                crossed |= crosses(ones_left, least[i], width[i])
        store(lanes, lane, state, ones_left)
        if checked:
            lanes[NOTE + lane] |= uint32(crossed)


@kernel
def walk_ordered(specs: Floats, work: Work, seed: int, hits: Ints, bounds: Words, lanes: Words) -> None:
    for unit in range(work[0], work[1]):
        trial, first, count = unit_of(unit, work)
        start, length = int(specs[trial, START]), int(specs[trial, LENGTH])
        begin(lanes, stream_key(seed, specs[trial]), first, int(specs[trial, ONES]), 0)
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
            hits[trial] += lanes[NOTE + lane]


@kernel
def walk_categories(
    specs: Floats, work: Work, seed: int, hits: Ints, rules: int, ends: Words, lanes: Words, tallies: Floats
) -> None:
    for unit in range(work[0], work[1]):
        trial, first, count = unit_of(unit, work)
        spec = specs[trial]
        start, length, ones = int(spec[START]), int(spec[LENGTH]), int(spec[ONES])
        sizes = length - ones, ones, spec[SCALE0], spec[SCALE1]
        begin(lanes, stream_key(seed, spec), first, ones, ones)
        for lane in range(LANES):
            store_tally(tallies, lane, NO_TALLY)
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
                dealt = int64(lanes[NOTE + lane]) - int64(lanes[ONES_LEFT + lane])
                store_tally(tallies, lane, with_category(load_tally(tallies, lane), rows, dealt, sizes))
                lanes[NOTE + lane] = lanes[ONES_LEFT + lane]
        for lane in range(count):
            hits[trial] += tally_reaches(load_tally(tallies, lane), spec[SCALE1] * ones, spec[THRESHOLD], rules)
