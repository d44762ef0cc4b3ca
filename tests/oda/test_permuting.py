"""Sampled p-values, against a list of every permutation."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats

from gpucta.oda import nulls
from gpucta.oda.analysis import fit_oda, pose
from gpucta.oda.fitting import fit_levels
from gpucta.oda.permuting import Sampler
from gpucta.runtime import Runtime
from gpucta.settings import MonteCarlo
from gpucta_kernels.cpu.several_permutations import permuted_criteria
from gpucta_kernels.several_classes.dealing import CELLS, Deck
from gpucta_kernels.several_classes.graph import graph_of
from tests.oda import oracle
from tests.oda.oracle import cases, larger_case

DRAWS = 20_000
FEWER = settings(max_examples=settings().max_examples // 2)


def exact_p(case, alone=False, adjust=False):
    observed = oracle.best_criterion(case)
    null = list(oracle.null_criteria(case, alone))
    return sum((1 - adjust / 2 * (c == observed)) * (c >= observed) for c in null if c is not None) / len(null)


def sampled_p(case, alone=False, threads=1, draws=DRAWS, **options):
    problem = pose(case.sample(), case.settings(), 0)
    observed = problem.criterion(fit_levels(problem).predicted)
    return Sampler(Runtime("cpu", threads), 7, draws, **options).p(problem, observed, alone)


def assert_near(p, expected):
    assert abs(p.hits / p.draws - expected) <= 4.5 * math.sqrt(expected * (1 - expected) / p.draws)


@given(cases(most_rows=5, most_values=5), st.booleans(), st.booleans())
def test_p_is_the_share_of_all_permutations(case, alone, adjust):
    assume(oracle.best_rule(case))
    assert_near(sampled_p(case, alone, adjust=adjust), exact_p(case, alone, adjust))


@FEWER
@given(cases(most_rows=6, most_classes=3, most_values=4, grouped=True), st.booleans())
def test_gen_permutes_within_groups(case, alone):
    assume(oracle.best_rule(case))
    assert_near(sampled_p(case, alone, draws=3000), exact_p(case, alone))


@FEWER
@given(cases(most_rows=6, most_classes=2, most_values=5), st.booleans(), st.booleans())
def test_the_two_class_kernels_are_asked_the_same_question(case, guarded, adjust):
    assume(oracle.best_rule(case) and not (guarded and case.weighted and case.priors == "on"))
    chosen = case.settings(guarded=guarded, mcarlo=MonteCarlo(DRAWS, adjust=adjust))
    p = fit_oda(case.sample(), chosen, Runtime("cpu", 1)).findings[0].training.significance.p
    expected = max(exact_p(case, alone, adjust) for alone in {False, guarded})
    if p.source == "exact":
        assert p.value == pytest.approx(expected)
    else:
        assert_near(p, expected)


@pytest.mark.parametrize("categorical", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
def test_drawing_cells_is_as_good_as_dealing_rows(monkeypatch, classes, categorical):
    case = larger_case(2, 400, classes, 6, signal=0, categorical=categorical)
    by_rows = sampled_p(case, draws=10 * DRAWS)
    monkeypatch.setattr(nulls, "_ROWS_IN_A_CELL_DRAW", 0)
    by_cells = sampled_p(case, draws=DRAWS)
    assert 0.01 < by_rows.value < 0.99
    assert_near(by_cells, by_rows.value)


@pytest.mark.parametrize(
    ("marked", "total", "drawn"),
    [(5, 40, 33), (13, 27, 13), (70, 100, 60), (20, 10**6, 900), (4 * 10**8, 2 * 10**9, 15 * 10**8)],
)
def test_a_cell_is_hypergeometric(marked, total, drawn):
    deck = Deck(
        CELLS, np.array([marked, total - marked]), np.array([drawn, total - drawn]), np.eye(2)[0], np.empty(0), False
    )
    cells = permuted_criteria(graph_of(2, False, (0, 1), True), deck, np.uint64(1), np.arange(DRAWS), np.float64)
    fraction = marked / total
    deviation = math.sqrt(drawn * fraction * (1 - fraction) * (total - drawn) / (total - 1))
    for z in (-2.5, -1, 0, 1, 2.5):
        edge = math.floor(drawn * fraction + z * deviation)
        chance = stats.hypergeom.cdf(edge, total, marked, drawn) if total < 10**7 else stats.norm.cdf(z)
        assert abs((cells <= edge).mean() - chance) <= 4.5 * math.sqrt(chance * (1 - chance) / DRAWS) + 1e-9


@pytest.mark.parametrize(
    "options",
    [{}, {"degen": True}, {"weighted": True}, {"categorical": True}, {"direction": (0, 1, 2, 3, 4)}, {"priors": "off"}],
)
def test_neither_precision_nor_threads_nor_row_order_changes_a_count(monkeypatch, options):
    case = larger_case(5, 170, 5, 30, signal=0, **options)
    quick = sampled_p(case, draws=3001, adjust=True)
    assert 0.001 < quick.value < 0.999
    assert sampled_p(case._replace(rows=case.rows[::-1]), threads=2, draws=3001, adjust=True) == quick
    monkeypatch.setattr(nulls, "_quick_precision", lambda *_: nulls.Precision(np.float64))
    assert sampled_p(case, draws=3001, adjust=True) == quick


def test_a_stopped_run_is_the_start_of_the_full_one():
    case = larger_case(3, 60, 3, 30, signal=1)
    stopped = sampled_p(case, stop=99.9, target=0.05)
    assert stopped.draws in (256, 512, 1024, 2048)
    assert stopped == sampled_p(case, draws=stopped.draws)
    assert sampled_p(case, stop=99.9, target=1e-6).draws == DRAWS


def test_attributes_that_share_a_null_get_the_p_that_each_would_alone():
    random, memory = np.random.default_rng(0), Sampler(Runtime("cpu", 1), 7, 500)
    labels, found = random.integers(3, size=40).tolist(), Counter()
    for _ in range(3):
        case = oracle.Case([(x, y, 1, 0) for x, y in zip(random.random(40), labels, strict=True)])
        problem = pose(case.sample(), case.settings(), 0)
        p = memory.p(problem, problem.criterion(fit_levels(problem).predicted))
        assert p == sampled_p(case, draws=500)
        found[p.value] += 1
    assert len(memory.memory) == 1 < len(found)
