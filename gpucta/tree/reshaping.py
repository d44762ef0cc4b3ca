"""Cut branches off a tree, and graft others on."""

from collections.abc import Container, Mapping

from msgspec.structs import replace

from gpucta.tree.model import Node, Tree


def as_endpoint(node: Node) -> Node:
    return replace(node, split=None, children=(), surrogates=(), fallback=None, evidence=None)


def parents(tree: Tree) -> list[int]:
    """The place of each node's parent; -1 for the root."""
    above = [-1] * len(tree.nodes)
    for place, node in enumerate(tree.nodes):
        for child in node.children:
            above[child] = place
    return above


def keeping(tree: Tree, splits: Container[int]) -> Tree:
    """The tree with only the splits at these places."""
    ends = {place for place, node in enumerate(tree.nodes) if node.children and place not in splits}
    return _rebuilt(tree, {place: (as_endpoint(tree.nodes[place]),) for place in ends}) if ends else tree


def grafted(tree: Tree, branches: Mapping[int, Tree]) -> Tree:
    """The tree with each of these places taken by the root of a branch."""
    return _rebuilt(tree, {place: branch.nodes for place, branch in branches.items()})


def _rebuilt(tree: Tree, branches: Mapping[int, tuple[Node, ...]]) -> Tree:
    """Lay the nodes out afresh, level by level."""
    nodes = []
    queue = [(tree.nodes, 0)]
    for source, place in queue:
        if source is tree.nodes and place in branches:
            source, place = (*branches[place],), 0
        node = source[place]
        if node.children:
            first = len(queue)
            queue.extend([(source, child) for child in node.children])
            node = replace(node, children=tuple(range(first, len(queue))))
        nodes.append(node)
    return replace(tree, nodes=tuple(nodes))
