"""Iterative proportional fitting."""

from gpucta_kernels.arrays import Floats, Words
from gpucta_kernels.compiling import kernel


@kernel
def scale_to_margins(table: Floats, rows: Words, columns: Words, observed: Floats, ends: Words, sums: Floats) -> float:
    """Scale `table` to each observed margin in turn, and return how far off they were, as a chi-square.

    The table's axes are folded into two. Its entry (i, j) adds to `observed[rows[m, i] + columns[m, j]]`
    for margin m, whose part of `observed` is from `ends[m]` to `ends[m + 1]`. `sums` is scratch of that size.
    """
    distance = 0.0
    for m in range(len(rows)):
        for place in range(ends[m], ends[m + 1]):
            sums[place] = 0.0
        for i in range(table.shape[0]):
            for j in range(table.shape[1]):
                sums[rows[m, i] + columns[m, j]] += table[i, j]
        for place in range(ends[m], ends[m + 1]):
            if sums[place] > 0:
                gap = observed[place] - sums[place]
                distance += gap * gap / sums[place]
                sums[place] = observed[place] / sums[place]
        for i in range(table.shape[0]):
            for j in range(table.shape[1]):
                table[i, j] *= sums[rows[m, i] + columns[m, j]]
    return distance
