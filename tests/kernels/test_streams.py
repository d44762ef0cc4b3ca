"""Permutations are uniform, and each is fixed by its key and index."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from gpucta_kernels.cpu.orders import sort_orders
from gpucta_kernels.cpu.permutations import count_hits
from gpucta_kernels.cpu.trials import lay_out
from gpucta_kernels.streams import advanced, mixed, seeded
from gpucta_kernels.two_class.criterion import EITHER_WAY
from gpucta_kernels.two_class.shuffles import deal_step, shuffle_step, two_picks
from gpucta_kernels.two_class.trials import CLASSES, CLASSES_AMONG_WEIGHTS, PAIRS
from gpucta_kernels.two_class.walks import step

pytestmark = pytest.mark.filterwarnings("ignore:overflow")


def test_the_generators_are_splitmix64_and_xoshiro128():
    assert [mixed(0, i) for i in range(2)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]
    state, sums = tuple(np.array([1, 2, 3, 4], np.uint32)), []
    for _ in range(4):
        sums.append(state[0] + state[3])
        state = advanced(state)
    assert sums == [5, 12295, 25178119, 27286542]


def walked(index):
    state, ones_left, path = seeded(7, index), np.uint32(3), []
    for rows_left in range(7, 0, -1):
        state, ones_left = step(state, ones_left, rows_left)
        path.append(ones_left)
    return path


def placed(index, place, running):
    pool, key = np.array([1, 10, 100, 1000, 10000]), mixed(7, index)
    for position in range(5):
        running = place(pool, position, two_picks(key, position // 2, 5)[position % 2], running)
    return pool.tolist()


@pytest.mark.parametrize(
    ("draw", "arrangements"),
    [(walked, math.comb(7, 3)), (lambda i: placed(i, shuffle_step, 0), 120), (lambda i: placed(i, deal_step, 2), 10)],
)
def test_every_arrangement_is_equally_likely(draw, arrangements):
    counts = Counter(tuple(draw(index)) for index in range(3000))
    assert len(counts) == arrangements
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize("permuted", [CLASSES, PAIRS, CLASSES_AMONG_WEIGHTS])
@pytest.mark.parametrize("categorical", [False, True])
def test_counts_do_not_depend_on_how_the_draws_are_divided(permuted, categorical):
    rng = np.random.default_rng(0)
    labels, weights = np.arange(1100) % 2, np.ones(1100) if permuted == CLASSES else rng.uniform(0.5, 1.5, 1100)
    order = sort_orders(rng.integers(0, 9, (1, 1100)) * 1.0, labels, 1)[0][0]
    specs = np.array([[0, 1100, 550, 9, 1, 1, 590.0]])
    kind = {"permuted": permuted, "categorical": categorical, "rules": EITHER_WAY, "rescaled": False, "seed": 3}
    trials = lay_out(order, specs, weights, **kind)

    def hits(first, stop, threads):
        return count_hits(trials, np.array([0]), first, stop, threads, lambda _: None)[0]

    assert 0 < hits(0, 9000, 2) == hits(0, 77, 1) + hits(77, 4001, 3) + hits(4001, 9000, 1) < 9000
