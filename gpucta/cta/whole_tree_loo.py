"""Leave-one-out for a whole tree: cuts refitted, structure fixed."""

import math

import numpy as np

from gpucta.cta.forest import Forest
from gpucta.cta.growth import Grower
from gpucta.oda.performance import Performance
from gpucta.tree.model import Tree
from gpucta_kernels.arrays import Floats
from gpucta_kernels.two_class.criterion import GOES_RIGHT, LOO_GOES_RIGHT, LOO_HAS_NO_RULE, LOO_SAYS_ONE

_UNCLASSIFIED = -1


def whole_tree_loo(grower: Grower, forest: Forest, tree: Tree) -> Performance:
    """Send each row down the tree that `described` made of a forest, by each node's rule refitted without it."""
    sample, splits, guarded = grower.problem.sample, forest.splits[1:], grower.problem.settings.guarded
    starts, lengths = splits["start"].copy(), forest.lengths(np.arange(1, len(forest.splits)))
    outcomes = grower.host.outcomes(forest.orders, starts, lengths, splits["attribute"], loo=True)
    rows, says = (forest.orders >> 2).astype(np.intp), (outcomes & LOO_SAYS_ONE > 0).view(np.int8)

    # Most rows keep to their training path, and take the answer of the last rule on it.
    said = np.full(len(sample), tree.nodes[0].answer if guarded else _UNCLASSIFIED, np.int8)
    for start, length, children in zip(starts.tolist(), lengths.tolist(), splits["children"], strict=True):
        part, provisional = slice(start, start + length), (children >= 0) & (not guarded)
        said[rows[part]] = np.where(provisional.take(outcomes[part] & GOES_RIGHT), _UNCLASSIFIED, says[part])

    departures = np.flatnonzero(
        (outcomes & LOO_HAS_NO_RULE > 0) | ((outcomes & LOO_GOES_RIGHT > 0) != (outcomes & GOES_RIGHT > 0))
    )
    first_departures = departures[np.unique(rows[departures], return_index=True)[1]]
    for entry, split in zip(first_departures, np.searchsorted(starts, first_departures, "right"), strict=True):
        row, place = rows[entry], 2 * split - 1 + (outcomes[entry] & LOO_GOES_RIGHT > 0)
        answer = (
            None if outcomes[entry] & LOO_HAS_NO_RULE else _strayed(tree, place, sample.x[:, row], says[entry], guarded)
        )
        said[row] = 1 - sample.y[row] if answer is None else answer

    counted = said != _UNCLASSIFIED
    weights = None if sample.weights is None else sample.weights[counted]
    return Performance.tally(sample.y[counted], said[counted], 2, weights)


def _strayed(tree: Tree, place: int, values: Floats, answer: float, guarded: bool) -> float | None:
    """The answer for a row below a node that it never was in, whose rules it had no part in. None is wrong."""
    while (split := (node := tree.nodes[place]).split) is not None:
        value = values[split.attribute]
        if math.isnan(value):
            return answer if guarded else _UNCLASSIFIED
        if split.groups and not any(value in group for group in split.groups):
            return None
        place = node.children[int(value in split.groups[1] if split.groups else value > split.cuts[0])]
        answer = tree.nodes[place].answer
    return answer
