import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gpucta.tree.paths import depth_first, endpoint_rules
from gpucta.tree.routing import route
from tests.trees import chain, random_rows, random_tree


def meets(condition, values):
    inside = (values > condition.above) & (values <= condition.at_most)
    if condition.codes is not None:
        inside &= np.isin(values, condition.codes)
    return inside | (np.isnan(values) & condition.or_missing)


@given(st.integers(0, 10**6))
def test_an_endpoint_holds_just_the_rows_that_meet_its_rule(seed):
    tree, x = random_tree(seed, 8), random_rows(seed)
    tree = replace(tree, nodes=tuple(replace(node, surrogates=(), fallback=None) for node in tree.nodes))
    reached = route(tree, x).nodes
    for place, conditions in endpoint_rules(tree).items():
        assert np.array_equal(np.all([meets(c, x[c.attribute]) for c in conditions], axis=0), reached == place)


def test_the_walk_goes_left_first():
    assert [entry[:2] for entry in depth_first(chain(2))] == [(0, 0), (1, 1), (2, 1), (3, 2), (4, 2)]
