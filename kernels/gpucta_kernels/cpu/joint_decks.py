"""Decks on the CPU. A row of unweighted cards is one cache line."""

from numpy import int64, uint32, uint64

from gpucta_kernels.arrays import Array, Word, Words
from gpucta_kernels.compiling import inlined, kernel
from gpucta_kernels.cpu.lanes import aligned
from gpucta_kernels.cpu.registers import registers
from gpucta_kernels.cpu.vectors import width_of
from gpucta_kernels.joint.decks import Pack, drawn_class, shuffle_in
from gpucta_kernels.orders import row_of
from gpucta_kernels.prefetching import AHEAD, prefetch
from gpucta_kernels.streams import State, below, seeded

LANES = 64
# Where the last part of the lanes' scratch begins, and where it ends.
_ONES_LEFT, _STREAMS = 4 * LANES, 5 * LANES


def lanes_of(shape: tuple[int, int], dtype: type) -> Array:
    return aligned(shape[0] * shape[1], dtype).reshape(shape)


def deck_for(pack: Pack) -> Array:
    return lanes_of((len(pack.moving), LANES), pack.moving.dtype.type)


@inlined
def fetch_ahead(order: Words, position: int, deck: Array) -> None:
    """A long deck outgrows the cache, and is read at random."""
    cards = deck[row_of(order[uint64(min(position + AHEAD, len(order) - 1))])]
    for lane in range(0, LANES, int64(width_of(deck))):  # `itemsize` would cost a division for each row.
        prefetch(cards, lane)


@inlined
def _stream(streams: Words, lane: Word) -> State:
    return streams[lane], streams[LANES + lane], streams[2 * LANES + lane], streams[3 * LANES + lane]


@inlined
def _keep(streams: Words, lane: Word, state: State) -> None:
    streams[lane], streams[LANES + lane], streams[2 * LANES + lane], streams[3 * LANES + lane] = state


@kernel
def deal(moving: Array, staying: Array, ones: int, key: Word, first: int, deck: Array) -> None:
    rows, streams, picks = len(deck), registers(_STREAMS, uint32), registers(LANES, uint32)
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
                state, picks[lane] = below(_stream(streams, lane), row + 1)
                _keep(streams, lane, state)
            for lane in range(LANES):
                prefetch(deck, picks[lane] * LANES + lane)
            for lane in range(LANES):
                shuffle_in(moving[row], deck, row, picks[lane], lane)
    for row in range(rows):
        stays = staying[row]
        for lane in range(LANES):
            deck[row, lane] |= stays
