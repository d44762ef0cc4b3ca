"""Leave-one-out for a whole tree: cuts refitted, structure fixed."""

import numpy as np

from gpucta.cta.forest import Forest
from gpucta.cta.growth import Grower
from gpucta.oda.performance import Performance
from gpucta.tree.model import Split, Tree
from gpucta_kernels.arrays import Floats, Ints
from gpucta_kernels.two_class.criterion import LOO_GOES_RIGHT, LOO_HAS_NO_RULE, LOO_SAYS_ONE

_UNCLASSIFIED = -1


def whole_tree_loo(grower: Grower, forest: Forest, tree: Tree) -> Performance:
    """Send each row down the tree that `described` made of a forest, by each node's rule refitted without it.

    A row that strays to a node where it never was meets that node's own rule, which it had no part in.
    """
    sample, splits = grower.problem.sample, forest.splits
    lengths = forest.lengths(np.arange(len(splits)))
    outcomes = grower.host.outcomes(forest.orders, splits["start"][1:], lengths[1:], splits["attribute"][1:], loo=True)
    said = np.full(len(sample), tree.nodes[0].answer)
    by_row = np.zeros(len(sample), np.uint8)
    arriving = {0: np.arange(len(sample))}
    for place, node in enumerate(tree.nodes):
        rows = arriving.pop(place)
        if node.split is None:
            continue
        values = sample.x[node.split.attribute, rows]
        if not grower.problem.settings.guarded:
            said[rows[np.isnan(values)]] = _UNCLASSIFIED
        rows, values = rows[~np.isnan(values)], values[~np.isnan(values)]
        split = node.children[1] // 2
        by_row[rows] = _outcomes_of_strangers(node.split, values, splits["answers"][split])
        members = slice(splits["start"][split], splits["start"][split] + lengths[split])
        by_row[forest.orders[members] >> 2] = outcomes[members]
        outcome = by_row[rows]
        ruled = outcome & LOO_HAS_NO_RULE == 0
        said[rows] = np.where(ruled, outcome & LOO_SAYS_ONE > 0, 1 - sample.y[rows])
        for side, child in enumerate(node.children):
            arriving[child] = rows[ruled & ((outcome & LOO_GOES_RIGHT > 0) == side)]
    counted = said != _UNCLASSIFIED
    weights = None if sample.weights is None else sample.weights[counted]
    return Performance.tally(sample.y[counted], said[counted], 2, weights)


def _outcomes_of_strangers(split: Split, values: Floats, answers: Ints) -> Ints:
    left, right = LOO_SAYS_ONE * answers[0], LOO_SAYS_ONE * answers[1] | LOO_GOES_RIGHT
    if split.cuts:
        return np.where(values <= split.cuts[0], left, right)
    return np.select([np.isin(values, group) for group in split.groups], [left, right], LOO_HAS_NO_RULE)
