"""Entry points for the branch and bound, and permutations within groups."""

from numpy import int64, uint64

from gpucta_kernels.arrays import Floats, Ints, Word
from gpucta_kernels.compiling import kernel
from gpucta_kernels.several_classes.dealing import Deck, Hand, deal, shuffle
from gpucta_kernels.several_classes.graph import Graph
from gpucta_kernels.several_classes.search import EXHAUSTED, Search, find_rules, set_bounds

bound = kernel(set_bounds)
find = kernel(find_rules)


@kernel
def deal_group(deck: Deck, key: Word, indices: Ints, hand: Hand, gains: Floats, group: int) -> None:
    """Write one group's view of each of these permutations, and add its share to the last view, their mean.

    `gains` is (permutation, view, boundary, class).
    """
    first, stop = uint64(0), uint64(len(indices))
    shuffle(deck, key, indices, hand, first, stop)
    dealt, share = int64(0), 1 / (gains.shape[1] - 1)
    for level in range(len(deck.sizes)):
        deal(deck, level, dealt, hand, first, stop)
        dealt += deck.sizes[level]
        for lane in range(len(indices)):
            for label in range(len(deck.totals)):
                gains[lane, group, level + 1, label] = hand.gains[label, lane]
                gains[lane, -1, level + 1, label] += hand.gains[label, lane] * share


@kernel
def find_each(graph: Graph, gains: Floats, floors: Floats, search: Search, reached: Ints) -> None:
    """For each permutation and each ascending floor: 1 if some rule reaches it, 0 if none, or EXHAUSTED."""
    for lane in range(len(gains)):
        ceiling = bound(graph, gains[lane], floors[0], search)
        for i in range(len(floors)):
            reached[lane, i] = find(graph, gains[lane], floors[i], 0.0, search)[0] if ceiling >= floors[i] else 0
            if reached[lane, i] == EXHAUSTED:
                return
