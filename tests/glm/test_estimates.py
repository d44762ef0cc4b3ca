"""Separation, aliasing and the prior."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import linprog
from scipy.special import log_expit, log_ndtr, xlogy

from gpucta.glm.result import Gap
from tests.glm.tables import class_counts, column, design, fit, grid, random_terms, seeds, shapes


def vanishing(x, y):
    """By linear programming: the counts of a Poisson model that a direction of no cost drives to 0."""
    empty = y == 0
    count, size = empty.sum(), x.shape[1]
    found = linprog(
        [0] * size + [-1] * count,
        A_ub=np.hstack([x[empty], np.eye(count)]),
        b_ub=np.zeros(count),
        A_eq=np.hstack([x[~empty], np.zeros((len(y) - count, count))]),
        b_eq=np.zeros(len(y) - count),
        bounds=[(None, None)] * size + [(0, 1)] * count,
    )
    empty[empty] = found.x[size:] > 0.5
    return empty


@given(shapes(), seeds, st.integers(1, 3), st.sampled_from([0.7, 2, 5]))
def test_separation_and_adjusted_df_agree_with_linear_programming(shape, seed, classes, mean):
    table, terms = class_counts(shape, seed, mean * classes, classes), random_terms(len(shape), seed)
    names = [f"k{k}" for k in range(classes)]
    ours = fit(table, count=names, model=terms)
    x, y = design(table, terms), np.array([table[name] for name in names])
    if classes > 1:  # The Poisson model that has a free mean for each observed cell is the same model.
        seen = y.any(axis=0)
        x = np.hstack([np.kron(np.eye(classes)[:, 1:], x[seen]), np.tile(np.eye(seen.sum()), (classes, 1))])
        y = y[:, seen]
    gone = vanishing(x, y.ravel())
    assert ours.sparsity.separated_counts == gone.sum()
    assert (ours.model.method == "posterior mode") == gone.any()
    assert ours.df == len(x) - np.linalg.matrix_rank(x)
    assert ours.statistics.adjusted_df == (~gone).sum() - np.linalg.matrix_rank(x[~gone])


def test_zeros_that_leave_every_margin_filled_are_still_found():
    found = fit(grid([2, 2, 2]) | {"n": [0, 6, 5, 8, 9, 5, 7, 0]}, count="n", model="a*b + a*c + b*c")
    assert (found.deviance, found.df, found.statistics.adjusted_df) == (approx(0, abs=1e-6), 1, 0)
    assert found.sparsity.separated_counts == 2


def test_tiny_probabilities_are_not_taken_for_separation():
    x = np.array([-3000, -1, -1, 0, 0, 1, 1, 2, 3000.0])
    found = fit({"x": x, "y": [0, 0, 1, 0, 0, 1, 0, 1, 1]}, "y", linear="x", model="x")
    assert found.model.method == "likelihood"


@pytest.mark.parametrize("seed", [50, 128, 153, 208, 249])
def test_multinomial_fits_converge_where_classes_are_all_but_certain(seed):
    table = class_counts([4, 4, 3], seed, 0.6, classes=3, spread=4)
    assert fit(table, count=["k0", "k1", "k2"], search="plain", score="aic").search.fitted == 19


@pytest.mark.parametrize("family", ["logit", "probit"])
def test_an_outlier_far_on_the_wrong_side_pays_in_full(family):
    x, yes, no = np.array([-1, 1, 1000.0]), np.array([1e5, 1e7, 0]), np.array([1e7, 1e5, 1])
    found = fit({"x": x, "yes": yes, "no": no}, count=["yes", "no"], linear="x", model="x", family=family)
    eta, log_p = (
        found.coefficients[0].estimate + found.coefficients[1].estimate * x,
        {"logit": log_expit, "probit": log_ndtr},
    )
    saturated = xlogy(yes, yes / (yes + no)).sum() + xlogy(no, no / (yes + no)).sum()
    assert eta[2] > 300
    assert found.deviance == approx(2 * (saturated - yes @ log_p[family](eta) - no @ log_p[family](-eta)))


def test_separated_estimates_are_the_stated_posterior_mode():
    found = fit({"a": ["p", "q"], "yes": [0, 4], "no": [7, 3]}, count=["yes", "no"], model="a")
    effect, p = found.coefficients[1], column(found.cells(), "probability_yes")
    # Two effects of deviation 1.5 differ with variance 4.5. The likelihood's slope balances that prior's.
    assert 4 - 7 * p[1] == approx(effect.estimate / 4.5)
    assert 7 * p.sum() == approx(4)
    assert not effect.estimable and effect.p is None
    assert found.sparsity.gaps == (Gap(("a",), ("p",), "yes"),)


def test_the_prior_does_not_depend_on_the_baselines():
    table = class_counts([3, 3, 2], 3, 2, classes=3)
    options = {"model": "a*b + c", "count": ["k0", "k1", "k2"]}
    one = fit(table, **options)
    other = fit(table, **options | {"count": ["k2", "k0", "k1"]}, levels={"a": [2], "b": [1, 2]})
    assert one.model.method == "posterior mode"
    for name in ("probability_k1", "probability_k0_high"):
        assert column(one.predict(table), name) == approx(column(other.predict(table), name))


def test_aliasing_leaves_observed_cells_alone_and_gives_the_others_wide_intervals():
    table = grid([2, 2]) | {"yes": [30, 50, 60, 0], "no": [70, 50, 40, 0]}
    found = fit(table, count=["yes", "no"], model="a*b")
    cells = found.cells()
    p, low, high = (column(cells, f"probability_yes{ending}") for ending in ("", "_low", "_high"))
    assert (found.df, found.sparsity.aliased) == (0, ((("a", "b"), 1),))
    assert p[:3] == approx([0.3, 0.5, 0.6])
    assert found.coefficients[0].se == approx((1 / 30 + 1 / 70) ** 0.5)
    assert [one.estimable for one in found.coefficients] == [True, True, True, False]
    assert 0 < low[3] < 0.2 < p[3] < 0.95 < high[3] < 1
