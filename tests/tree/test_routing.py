import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpucta.tree.routing import route
from tests.trees import chain, random_rows, random_tree


def branch_of(split, row):
    value = row[split.attribute]
    if np.isnan(value):
        return split.missing
    if split.groups:
        return next((branch for branch, group in enumerate(split.groups) if value in group), None)
    return sum(value > cut for cut in split.cuts)


def walk(tree, row):
    place = 0
    while (node := tree.nodes[place]).split:
        choices = [branch_of(node.split, row)]
        for surrogate in node.surrogates:
            branch = branch_of(surrogate.split, row)
            choices.append(None if branch is None else branch ^ surrogate.reversed)
        branch = next((choice for choice in choices if choice is not None), node.fallback)
        if branch is None:
            return place, True
        place = node.children[branch]
    return place, False


@given(st.integers(0, 10**6), st.integers(0, 10))
def test_rows_go_where_a_plain_walk_sends_them(seed, splits):
    tree, x = random_tree(seed, splits), random_rows(seed)
    assert list(zip(*route(tree, x), strict=True)) == [walk(tree, row) for row in x.T]


def test_layout_threads_and_batch_size_change_nothing():
    tree, x = random_tree(3, 12), random_rows(0, 140_000)
    expected = route(tree, x).nodes
    assert np.array_equal(route(tree, np.asfortranarray(x), threads=2).nodes, expected)
    assert np.array_equal(route(tree, x[:, ::-3]).nodes, expected[::-3])
    assert route(tree, x[:, 7:8]).nodes.tolist() == [expected[7]]
    assert len(route(tree, x[:, :0]).nodes) == 0
    assert x.flags.writeable


def test_a_tree_may_be_thousands_of_levels_deep():
    nodes, stopped = route(chain(5000), np.array([[0, 4999, 5000, np.nan]]))
    assert nodes.tolist() == [1, 9999, 10_000, 0]
    assert stopped.tolist() == [False, False, False, True]


def test_a_matrix_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="5 attributes"):
        route(random_tree(0), np.zeros((2, 5)))
