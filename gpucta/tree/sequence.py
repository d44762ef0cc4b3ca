"""The cost-complexity sequence of a tree (Breiman et al. 1984), and the loss of new rows along it."""

import heapq
import math
from functools import cached_property

import numpy as np

from gpucta.data.sample import Sample
from gpucta.tree.model import Tree
from gpucta.tree.reshaping import keeping, parents
from gpucta.tree.risk import TIE, Loss
from gpucta.tree.routing import route
from gpucta_kernels.arrays import Array, Floats


class Nested:
    """A tree, and for each node the price of an endpoint at which its split stops paying.

    At a price, the best subtree keeps the splits whose own price is higher. Prices never rise on the way down.
    A split made by hand, and each above it, has an infinite price; an endpoint has minus infinity.
    """

    def __init__(self, tree: Tree, loss: Loss, exact: bool = True) -> None:
        self.tree, self._loss = tree, loss
        self.risks = loss.risks(tree)
        self._slack = TIE * self.risks[0]
        self._parents = np.array(parents(tree))
        self.prices = np.array(_prices(tree, self.risks.tolist(), exact))
        self.prices[np.abs(self.prices) <= self._slack] = 0

    def at(self, price: float) -> Tree:
        return keeping(self.tree, set(np.flatnonzero(self.prices > price + self._slack).tolist()))

    def steps(self, floor: float) -> Floats:
        """The lowest price at which each subtree is the best, from the smallest to the one at `floor`."""
        prices = np.sort(self.prices[np.isfinite(self.prices) & (self.prices > floor + self._slack)])[::-1]
        return np.append(prices[np.diff(prices, prepend=np.inf) < -self._slack], floor)

    def summed(self, amounts: Array, prices: Floats) -> Floats:
        """For each of these falling prices, the sum over the endpoints of its subtree. Each node has an amount."""
        splits_from = np.searchsorted(-(prices + self._slack), -self.prices, side="right")
        exists_from = np.where(self._parents < 0, 0, splits_from[self._parents])
        size = len(prices) + 1
        return np.cumsum(np.bincount(exists_from, amounts, size) - np.bincount(splits_from, amounts, size))[:-1]

    def held_out(self, sample: Sample, prices: Floats, threads: int) -> Floats:
        """At each price, the sums of w e, w² e and w² e² over the sample, where a row has weight w and loss e."""
        sums = np.zeros((3, len(self.risks)))
        at, y = route(self.tree, sample.x, threads).nodes, sample.y
        weights = np.ones(len(y)) if sample.weights is None else sample.weights
        while len(at):
            losses = self._loss.errors(y, self._answers[at]) * weights
            for total, amounts in zip(sums, (losses, losses * weights, losses * losses), strict=True):
                total += np.bincount(at, amounts, len(total))
            below_root = at > 0
            at, y, weights = self._parents[at[below_root]], y[below_root], weights[below_root]
        return np.array([self.summed(total, prices) for total in sums])

    @cached_property
    def _answers(self) -> Array:
        return np.array([node.answer for node in self.tree.nodes])


def typical_prices(steps: Floats) -> Floats:
    """The price that stands for each subtree in a fold: the geometric middle of those at which it is the best."""
    middles = np.sqrt(steps[:-1]) * np.sqrt(np.maximum(steps[1:], 0))
    return np.concatenate([[1e300], np.where(steps[1:] < 0, steps[1:], middles)])


def _prices(tree: Tree, risks: list[float], exact: bool) -> list[float]:
    """Weakest-link pruning in one pass up and one down.

    A split must pay together with the splits below it that are dearer than itself, since they fall when
    it does. So from the endpoints up, each absorbs them, dearest first, and the rest wait in a heap.
    Unless `exact`, the rest are forgotten, which can price a split too low.
    """
    prices = [-math.inf] * len(risks)
    heaps: dict[int, list[tuple[float, float, int]]] = {}
    for place in reversed(range(len(risks))):
        node = tree.nodes[place]
        if not node.children:
            continue
        heap: list[tuple[float, float, int]] = []
        saved, added, fixed = risks[place], len(node.children) - 1, node.manual
        for child in node.children:
            saved -= risks[child]
            fixed |= prices[child] == math.inf
            if other := heaps.pop(child, None):
                heap, other = (heap, other) if len(heap) > len(other) else (other, heap)
                for entry in other:
                    heapq.heappush(heap, entry)
        while heap and -heap[0][0] > saved / added:
            _, more_saved, more_added = heapq.heappop(heap)
            saved, added = saved + more_saved, added + more_added
        if not exact:
            heap.clear()
        heapq.heappush(heap, (-saved / added, saved, added))
        heaps[place], prices[place] = heap, math.inf if fixed else saved / added
    for place, node in enumerate(tree.nodes):
        for child in node.children:
            prices[child] = min(prices[child], prices[place])
    return prices
