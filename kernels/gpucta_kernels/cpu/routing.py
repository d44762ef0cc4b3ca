"""Send rows down a graph of two-way comparisons.

Step s compares attribute `steps[s, 3]` with `cuts[s]`, and leads to `steps[s, 0]` if the value is at
most the cut, `steps[s, 1]` if it is above, and `steps[s, 2]` if it is missing. A negative ~e is the end e.
"""

import numpy as np
from numpy import uint64

from gpucta_kernels.arrays import Array, Codes, Floats
from gpucta_kernels.compiling import kernel
from gpucta_kernels.cpu.threads import spread

_LANES = 128
_PIECE_ROWS = 1 << 16


def route(x: Array, steps: Codes, cuts: Floats, threads: int) -> Codes:
    """The end that each column of `x` reaches from step 0. `x` is float32 or float64, in either order."""
    attributes, rows = x.shape
    strides = (1, attributes) if x.flags.f_contiguous else (rows, 1)
    cells = x.T.ravel() if x.flags.f_contiguous else x.ravel()
    cells.flags.writeable = False  # One compiled signature serves read-only and writable data.
    ends = np.empty(rows, np.int32)

    def work(first: int) -> None:
        _route(cells, *strides, steps, cuts, first, ends[first : first + _PIECE_ROWS], np.empty(_LANES, np.uint32))

    list(spread(work, range(0, rows, _PIECE_ROWS), threads))
    return ends


@kernel
def _route(
    cells: Array, across: int, down: int, steps: Codes, cuts: Floats, first: int, ends: Codes, moving: Array
) -> None:
    # A row's path is a chain of guesses that the processor gets wrong. So a block of rows takes one
    # step each in turn, with no branch, and those that have ended drop out of the list.
    for start in range(0, len(ends), len(moving)):
        count = min(len(moving), len(ends) - start)
        for lane in range(count):
            moving[lane] = start + lane
            ends[uint64(start + lane)] = 0
        while count:
            kept = 0
            for lane in range(count):
                row = moving[lane]
                step = uint64(ends[row])
                value = cells[uint64(steps[step, 3] * across + (first + np.int64(row)) * down)]
                following = steps[step, uint64(np.int64(value > cuts[step]) + 2 * np.int64(value != value))]
                ends[row] = following
                moving[uint64(kept)] = row
                kept += following >= 0
            count = kept
    for row in range(len(ends)):
        ends[row] = ~ends[row]
