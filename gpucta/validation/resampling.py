"""Bootstrap resamples of predictions, as the margins and the diagonal of their confusion tables.

Units that add the same to a table are one kind, and a resample is a multinomial count of each kind.
So the time does not grow with the rows.
"""

from typing import NamedTuple, Self

import numpy as np

from gpucta_kernels.arrays import Array, Floats, Ints
from gpucta_kernels.streams import mixed

ACTUAL, PREDICTED, RIGHT = range(3)

# Weights this close are resampled at their mean, which narrows an interval by about a thousandth.
_GRADES_AN_OCTAVE = 4
_COUNTS_AT_ONCE = 1 << 21


class Pairs(NamedTuple):
    """Kinds of prediction, and how many there are of each."""

    actual: Ints
    predicted: Ints
    weights: Floats
    copies: Array


class Urn(NamedTuple):
    """Kinds of unit: what one adds to a table, by (kind, class, margin, count | weight), and how many there are."""

    tables: Floats
    copies: Array

    @classmethod
    def of_pairs(cls, pairs: Pairs, classes: int) -> Self:
        kinds = np.arange(len(pairs.actual))
        return cls(_tables(pairs, kinds, kinds, classes), pairs.copies)

    @classmethod
    def of_units(cls, pairs: Pairs, kinds: Ints, units: Array, classes: int) -> Self:
        """Each prediction is of one of the `kinds` of pairs, and is drawn together with the others of its unit."""
        order = np.argsort(units, kind="stable")
        kinds, fresh = kinds[order], np.diff(units[order], prepend=-1) != 0
        with np.errstate(over="ignore"):
            fingerprints = np.add.reduceat(mixed(0, kinds.astype(np.uint64)), np.flatnonzero(fresh))
        _, examples, copies = np.unique(fingerprints, return_index=True, return_counts=True)
        places = np.full(len(fingerprints), -1)
        places[examples] = np.arange(len(examples))
        place = places[np.cumsum(fresh) - 1]
        return cls(_tables(pairs, kinds[place >= 0], place[place >= 0], classes), copies)

    def draw(self, units: int, resamples: int, rng: np.random.Generator) -> Floats:
        """The tables of resamples of this many units, by (resample, class, margin, count | weight)."""
        chances, flat = self.copies / self.copies.sum(), self.tables.reshape(len(self.tables), -1)
        step = _COUNTS_AT_ONCE // len(chances) + 1
        sizes = (min(step, resamples - first) for first in range(0, resamples, step))
        drawn = np.concatenate([rng.multinomial(units, chances, size) @ flat for size in sizes])
        return drawn.reshape(resamples, *self.tables.shape[1:])


def kinds_of_pairs(actual: Array, predicted: Array, weights: Floats, classes: int) -> tuple[Pairs, Ints]:
    """The kinds, and the kind of each prediction. The weights are at most 1."""
    keys = (_grades(weights) * classes + actual) * classes + predicted
    copies = np.bincount(keys)
    found = np.flatnonzero(copies)
    means = np.bincount(keys, weights)[found] / copies[found]
    return Pairs(found // classes % classes, found % classes, means, copies[found]), (np.cumsum(copies > 0) - 1)[keys]


def unrelated(pairs: Pairs, classes: int) -> Pairs:
    """Each actual class and weight with each prediction, as often as drawing the two apart would pair them."""
    shares = np.bincount(pairs.predicted, pairs.copies, classes) / pairs.copies.sum()
    _, firsts, truths = np.unique(_grades(pairs.weights) * classes + pairs.actual, True, True)
    copies = np.bincount(truths, pairs.copies)
    weights = np.bincount(truths, pairs.copies * pairs.weights) / copies
    truth, predicted = np.nonzero(np.outer(copies, shares))
    return Pairs(pairs.actual[firsts][truth], predicted, weights[truth], copies[truth] * shares[predicted])


def padded(urn: Urn, pairs: Pairs, repeats: int) -> Urn:
    """With two made-up rows, shared among the classes and as often right as wrong.

    Without them a class that was never missed would be resampled as perfect, with an interval of no width.
    """
    classes = urn.tables.shape[1]
    rows = np.bincount(pairs.actual, pairs.copies, classes)
    weights = np.bincount(pairs.actual, pairs.copies * pairs.weights, classes) / np.maximum(rows, 1)
    actual, predicted = np.nonzero(np.outer(rows, np.ones(classes)))
    shares = np.where(actual == predicted, 1, 1 / (classes - 1)) / np.count_nonzero(rows)
    extra = Urn.of_pairs(Pairs(actual, predicted, weights[actual], shares), classes)
    return Urn(np.concatenate([urn.tables, repeats * extra.tables]), np.concatenate([urn.copies, extra.copies]))


def _grades(weights: Floats) -> Ints:
    return (-_GRADES_AN_OCTAVE * np.log2(np.maximum(weights, 1e-30))).astype(np.int64)


def _tables(pairs: Pairs, kinds: Ints, places: Ints, classes: int) -> Floats:
    """Add a pair of each of these kinds to the table at its place."""
    actual, predicted = pairs.actual[kinds], pairs.predicted[kinds]
    amounts = np.column_stack([np.ones(len(kinds)), pairs.weights[kinds]])
    tables = np.zeros((places.max() + 1, classes, 3, 2))
    np.add.at(tables[:, :, ACTUAL], (places, actual), amounts)
    np.add.at(tables[:, :, PREDICTED], (places, predicted), amounts)
    np.add.at(tables[:, :, RIGHT], (places, actual), amounts * (actual == predicted)[:, None])
    return tables
