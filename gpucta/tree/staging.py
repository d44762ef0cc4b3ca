"""A tree's endpoints as strata of the sample: their stages and odds, and the attributes that define them."""

from collections import Counter
from typing import Literal

from msgspec import Struct

from gpucta.tree.model import Node, Tree
from gpucta.tree.paths import endpoint_rules


class Odds(Struct, frozen=True):
    """Of the second class against the first. At a pure endpoint: the odds had one more row been of the other class."""

    value: float
    bound: Literal["at most", "at least"] | None = None


class Stratum(Struct, frozen=True):
    place: int  # In `Tree.nodes`.
    stage: int | None  # From 1, by rising `level`. With three or more classes there is no such order.
    n: int
    percent: float  # Of the whole sample.
    level: float  # The probability of the second class of two, or else of the predicted class; or the mean.
    odds: Odds | None


class Importance(Struct, frozen=True):
    """AID: of the rows that reach an endpoint, those whose path there reads this attribute."""

    attribute: str
    rows: int
    of: int
    percent: float


def probabilities(node: Node) -> tuple[float, ...]:
    """Of each class at a node: its share by weight or by count, unless the method has set its own."""
    masses = node.weights or node.counts
    total = sum(masses)
    return node.probabilities or tuple(mass / total if total else 1 / len(masses) for mass in masses)


def level(tree: Tree, node: Node) -> float:
    if not tree.classes:
        return node.answer
    return probabilities(node)[1 if len(tree.classes) == 2 else int(node.answer)]


def staging_table(tree: Tree) -> list[Stratum]:
    """The endpoints in order of stage. Of two pure ones, the larger has the more extreme stage."""
    staged = len(tree.classes) <= 2
    nodes = tree.nodes
    odds = {place: _odds(nodes[place]) if len(tree.classes) == 2 else None for place in tree.endpoints}

    def rank(place: int) -> tuple[float, float]:
        known = odds[place]
        # Rounding keeps the scale of the weights from ordering equal endpoints.
        return float(f"{level(tree, nodes[place]):.12g}"), known.value if known and known.bound else 0.0

    return [
        Stratum(place, stage if staged else None, n, percent_of_sample(tree, n), level(tree, nodes[place]), odds[place])
        for stage, place in enumerate(sorted(odds, key=rank) if staged else odds, 1)
        for n in [nodes[place].n]
    ]


def attribute_importance(tree: Tree) -> list[Importance]:
    rows: Counter[int] = Counter()
    for place, conditions in endpoint_rules(tree).items():
        rows.update({condition.attribute: tree.nodes[place].n for condition in conditions})
    total = tree.nodes[0].n - stopped_rows(tree)
    return [Importance(tree.attributes[j].name, n, total, 100 * n / max(total, 1)) for j, n in rows.most_common()]


def stopped_rows(tree: Tree) -> int:
    """How many training rows reach no endpoint."""
    return tree.nodes[0].n - sum(tree.nodes[place].n for place in tree.endpoints)


def percent_of_sample(tree: Tree, rows: float) -> float:
    return 100 * rows / tree.nodes[0].n


def _odds(node: Node) -> Odds:
    first, second = probabilities(node)
    if first and second:
        return Odds(second / first)
    rows = max(node.n, 1)
    return Odds(rows, "at least") if second else Odds(1 / rows, "at most")
