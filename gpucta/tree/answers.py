"""What a tree says of a row at each of its nodes."""

from msgspec import Struct

from gpucta.settings import Label
from gpucta.tree.model import Tree
from gpucta.tree.staging import probabilities, staging_table


class Answer(Struct, frozen=True):
    prediction: Label  # A class, or the mean of a numeric target.
    probabilities: tuple[float, ...]
    node: int  # Its printed number.
    stage: int | None
    stopped: bool  # The node is no endpoint.


def answers(tree: Tree) -> list[Answer]:
    """One for each of `tree.nodes`."""
    stages = {stratum.place: stratum.stage for stratum in staging_table(tree)}
    return [
        Answer(tree.prediction(node), probabilities(node) if tree.classes else (), number, stages.get(place), inner)
        for place, (node, number) in enumerate(zip(tree.nodes, tree.numbers(), strict=True))
        for inner in [node.split is not None]
    ]
