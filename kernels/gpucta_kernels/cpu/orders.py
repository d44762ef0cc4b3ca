"""Sort a sample once."""

import numpy as np
from numpy import uint32, uint64

from gpucta_kernels.arrays import Array, Floats, Ints, Keys, Words
from gpucta_kernels.compiling import inlined, kernel
from gpucta_kernels.cpu.threads import pieces, spread

_SIGN = uint64(1 << 63)
_LAST = uint64(2**64 - 1)
_BLOCK_CELLS = 1 << 16


def sort_orders(x: Floats, marks: Array, threads: int) -> tuple[Words, Ints]:
    """The order of each attribute (a row of `x`), and how many entries it has. Ties stay in row order."""
    attributes, rows = x.shape
    orders = np.zeros((attributes, rows + 1), uint32)
    lengths = np.zeros(attributes, np.int64)
    marks = marks.astype(np.uint8)
    row_bits = max(rows - 1, 1).bit_length()
    step = max(_BLOCK_CELLS // max(rows, 1), 1)

    def work(piece: tuple[int, int]) -> None:
        for first in range(*piece, step):
            block = slice(first, min(first + step, piece[1]))
            _sort_block(x[block], marks, row_bits, orders[block], lengths[block])

    list(spread(work, pieces(np.full(attributes, 10.0 * rows), threads), threads))
    return orders, lengths


def _sort_block(x: Floats, marks: Array, row_bits: int, orders: Words, lengths: Ints) -> None:
    # NumPy sorts plain integers with vector instructions, several times faster than it argsorts.
    # So each row's number replaces the low bits of its value, and only a clash needs an argsort.
    x = np.ascontiguousarray(x).view()
    x.flags.writeable = False  # One compiled signature serves read-only and writable data.
    keys = np.empty(x.shape, uint64)
    _pack(x, row_bits, keys)
    keys.sort(axis=1)
    _unpack(x, keys, marks, row_bits, orders, lengths)
    for j in np.flatnonzero(lengths < 0):
        nearly = keys[j] & uint64((1 << row_bits) - 1)
        keys[j] = nearly[np.argsort(x[j, nearly], kind="stable")]
        one = slice(j, j + 1)
        _unpack(x[one], keys[one], marks, row_bits, orders[one], lengths[one])


@inlined
def _sortable(value: float) -> np.uint64:
    bits = np.float64(value + 0.0).view(uint64)  # Adding zero makes -0.0 positive.
    return _LAST if value != value else (~bits if bits & _SIGN else bits | _SIGN)


@kernel
def _pack(x: Floats, row_bits: int, keys: Keys) -> None:
    for j in range(x.shape[0]):
        for row in range(x.shape[1]):
            keys[j, row] = _sortable(x[j, row]) >> uint64(row_bits) << uint64(row_bits) | uint64(row)


@kernel
def _unpack(x: Floats, keys: Keys, marks: Array, row_bits: int, orders: Words, lengths: Ints) -> None:
    """A length of -1 says that two values differed only in the bits that were given up."""
    mask = uint64((1 << row_bits) - 1)
    for j in range(x.shape[0]):
        previous, length, sound = -np.inf, 0, True
        for i in range(x.shape[1]):
            row = keys[j, i] & mask
            value = x[j, row]
            orders[j, i] = uint32(row) << uint32(2) | uint32(marks[row]) << uint32(1) | uint32(value != previous)
            sound &= not value < previous
            length += value == value
            previous = value
        lengths[j] = length if sound else -1
