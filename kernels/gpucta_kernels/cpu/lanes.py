"""Walks as vector lanes, one for each permutation. A unit of work is one trial by LANES permutations."""

import numpy as np

from gpucta_kernels.arrays import Array, Floats, Word, Words
from gpucta_kernels.compiling import inlined
from gpucta_kernels.streams import State, seeded
from gpucta_kernels.two_class.walks import Tally

LANES = 256
# Where each part of the lanes' state begins, after the four words of their streams.
ONES_LEFT, NOTE, WORDS = 4 * LANES, 5 * LANES, 6 * LANES

# (first unit, stop unit, first permutation, stop permutation)
Work = tuple[int, int, int, int]


def aligned(size: int, dtype: type) -> Array:
    """Scratch that begins on a cache line, so that no vector straddles two."""
    raw: Array = np.empty(size + 64, dtype)
    return raw[-raw.ctypes.data % 64 // raw.itemsize :][:size]


@inlined
def unit_of(unit: int, work: Work) -> tuple[int, int, int]:
    """A unit's trial, its first permutation, and how many it has."""
    trial, part = divmod(unit, (work[3] - work[2] + LANES - 1) // LANES)
    first = work[2] + part * LANES
    return trial, first, min(LANES, work[3] - first)


@inlined
def begin(lanes: Words, key: Word, first: int, ones: int, note: int) -> None:
    for lane in range(LANES):
        store(lanes, lane, seeded(key, first + lane), ones)
        lanes[NOTE + lane] = note


@inlined
def stream_at(words: Words, lane: Word, count: int) -> State:
    """The streams of `count` lanes lie word by word. `count` must be a constant."""
    return words[lane], words[count + lane], words[2 * count + lane], words[3 * count + lane]


@inlined
def keep_stream(words: Words, lane: Word, count: int, state: State) -> None:
    words[lane], words[count + lane], words[2 * count + lane], words[3 * count + lane] = state


@inlined
def load(lanes: Words, lane: int) -> tuple[State, Word]:
    return stream_at(lanes, lane, LANES), lanes[ONES_LEFT + lane]


@inlined
def store(lanes: Words, lane: int, state: State, ones_left: Word) -> None:
    keep_stream(lanes, lane, LANES, state)
    lanes[ONES_LEFT + lane] = ones_left


@inlined
def load_tally(tallies: Floats, lane: int) -> Tally:
    return tallies[lane], tallies[LANES + lane], tallies[2 * LANES + lane]


@inlined
def store_tally(tallies: Floats, lane: int, tally: Tally) -> None:
    tallies[lane], tallies[LANES + lane], tallies[2 * LANES + lane] = tally
