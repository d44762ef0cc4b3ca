"""Bootstrap resamples of predictions, reduced to the margins and the diagonal of their confusion tables."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from gpucta_kernels.arrays import Codes, Floats, Ints, Word
from gpucta_kernels.compiling import inlined, kernel
from gpucta_kernels.cpu.threads import pieces, spread
from gpucta_kernels.streams import below, seeded

ACTUAL, PREDICTED, RIGHT = range(3)
_NANOSECONDS_A_PAIR = 5


class Pairs(NamedTuple):
    """Predictions, in units that are drawn whole. Unit u has those from `starts[u]` to `starts[u + 1]`."""

    actual: Codes
    predicted: Codes
    weights: Floats
    starts: Ints


def resample(
    pairs: Pairs, classes: int, draws: int, apart: bool, padding: Floats, key: Word, resamples: int, threads: int
) -> Floats:
    """Totals by (resample, class, ACTUAL | PREDICTED | RIGHT, count | weight), each from `draws` units.

    With `apart`, every pair takes the prediction of another, drawn at random. `padding` has the count and
    the weight of a made-up row of each class, or nothing. Two such rows, of any class and as often right
    as wrong, then lie among the units, so that a table without an error still has a spread.
    """
    totals = np.zeros((resamples, classes, 3, 2))
    each = _NANOSECONDS_A_PAIR * draws * len(pairs.actual) / (len(pairs.starts) - 1)

    def work(piece: tuple[int, int]) -> None:
        _resample(*pairs, draws, apart, padding, uint64(key), piece[0], totals[slice(*piece)])

    list(spread(work, pieces(np.full(resamples, each), threads), threads))
    return totals


@kernel
def _resample(
    actual: Codes,
    predicted: Codes,
    weights: Floats,
    starts: Ints,
    draws: int,
    apart: bool,
    padding: Floats,
    key: Word,
    first: int,
    totals: Floats,
) -> None:
    units, classes = len(starts) - 1, totals.shape[1]
    for index in range(len(totals)):
        state, total = seeded(key, first + index), totals[index]
        for _ in range(draws):
            state, unit = below(state, units + (2 if len(padding) else 0))
            if unit >= units:
                state, truth = below(state, classes)
                state, shift = below(state, classes - 1)
                said = (np.int64(truth) + (np.int64(unit) - units) * (1 + np.int64(shift))) % classes
                _add(total, truth, said, padding[truth, 0], padding[truth, 1])
                continue
            for pair in range(starts[unit], starts[np.int64(unit) + 1]):
                other = pair
                if apart:
                    state, drawn = below(state, len(predicted))
                    other = np.int64(drawn)
                _add(total, actual[uint64(pair)], predicted[uint64(other)], 1.0, weights[uint64(pair)])


@inlined
def _add(total: Floats, actual: int, predicted: int, count: float, weight: float) -> None:
    truth, said = uint64(actual), uint64(predicted)
    total[truth, ACTUAL, 0] += count
    total[truth, ACTUAL, 1] += weight
    total[said, PREDICTED, 0] += count
    total[said, PREDICTED, 1] += weight
    total[truth, RIGHT, 0] += count * (truth == said)
    total[truth, RIGHT, 1] += weight * (truth == said)
