"""Published fits."""

import json
from itertools import combinations

import pytest
from pytest import approx

from tests.glm.tables import fit


@pytest.fixture
def case(reference):
    def find(name):
        recorded = json.loads((reference / "glm" / "recorded_results.json").read_text(encoding="utf-8"))
        return reference / "glm" / f"{name}.csv", recorded[f"{name}.csv"]

    return find


def check_logit(found, recorded):
    figures = [figure for one in found.coefficients for figure in (one.estimate, one.se)]
    assert figures == approx([figure for pair in recorded["coef_and_se"].values() for figure in pair], abs=6e-5)
    assert [found.deviance, found.df] == approx(recorded["deviance_df"], abs=1e-3)
    assert [found.statistics.null_deviance, found.statistics.null_df] == approx(recorded["null_deviance_df"], abs=1e-3)
    assert found.statistics.aic == approx(recorded["AIC"], abs=5e-3)


def test_alcohol_cigarette_marijuana(case):
    path, recorded = case("alcohol_cigarette_marijuana")
    for terms, expected in recorded["loglinear_G2_df"].items():
        found = fit(path, count="count", model=[list(term) for term in terms.split(",")])
        assert [found.deviance, found.df] == approx(expected, rel=3e-4)
    for score in ("aic", "bic", "aicc"):
        found = fit(path, count="count", score=score)
        assert ",".join(map("".join, found.terms)) == recorded["selected"]
    chosen = recorded["selected_fit"]
    assert (found.statistics.pearson, found.statistics.aic) == approx(
        (chosen["pearson_X2"], chosen["poisson_AIC"]), rel=1e-5
    )
    for one in found.coefficients[4:]:
        assert [one.estimate, one.se] == approx(chosen["log_odds_ratio_and_se"]["".join(one.term)], abs=1e-5)


def test_admissions(case):
    path, recorded = case("ucb_admissions")
    found = fit(path, "Admit", count="count", event="Admitted", model="Gender + Dept")
    check_logit(found, recorded)
    assert [(one.factor, one.given) for one in found.reversals] == [("Gender", "Dept")]


def test_death_penalty(case):
    path, recorded = case("death_penalty")
    found = fit(path, count=["death_yes", "death_no"])
    check_logit(found, recorded)
    (reversal,) = found.reversals
    assert (reversal.factor, reversal.levels, reversal.given) == ("defendant", ("white", "black"), "victim")
    ratios = {"marginal": reversal.marginal_ratio, "given_victim": reversal.conditional_ratio}
    assert ratios == approx(recorded["defendant_white_odds_ratio"])


def test_minnesota(case):
    path, recorded = case("minn38")
    for order, expected in enumerate(recorded["loglinear_G2_df"].values(), 1):
        found = fit(path, count="f", model=list(combinations(["hs", "phs", "fol", "sex"], order)))
        assert [found.deviance, found.df] == approx(expected, abs=1e-4)


def test_housing(case):
    path, recorded = case("housing")
    for model, expected in recorded["loglinear_G2_df"].items():
        found = fit(path, count="Freq", model=model.replace("Sat*(Infl+Type+Cont)", "Sat*Infl+Sat*Type+Sat*Cont"))
        assert [found.deviance, found.df] == approx(expected, rel=1e-5)
    multinomial = fit(path, "Sat", count="Freq")
    assert [multinomial.deviance, multinomial.df] == approx(expected)


def test_birth_weight(case):
    path, recorded = case("birthwt")
    found = fit(path, "low", categorical="ftv", linear=["age", "lwt"], max_order=1, search="stepwise", score="aic")
    before = found.search.path[0].candidate.terms
    for step, expected in zip(found.search.path, recorded["path"], strict=True):
        assert set(before) - set(step.candidate.terms) == {(expected["drop"],)} - {(None,)}
        figures = step.candidate.df, step.candidate.deviance, step.score
        assert figures == approx((expected["df"], expected["deviance"], expected["AIC"]), abs=1e-4)
        before = step.candidate.terms


def test_quine(case):
    path, recorded = case("quine")
    found = fit(path, "Days", model=list(combinations(["Eth", "Sex", "Age", "Lrn"], 2)))
    assert (found.deviance, found.df) == (approx(recorded["deviance"], abs=1e-3), recorded["df_by_glm_rank"])
    assert found.sparsity.aliased == ((("Age", "Lrn"), 1),)


@pytest.mark.parametrize("family", ["logit", "probit"])
def test_budworm(case, family):
    path, recorded = case("budworm")
    found = fit(path, count=["dead", "alive"], linear="ldose", model="sex + ldose", family=family)
    doses, errors = zip(*(found.dose("ldose", p, {"sex": "F"}) for p in (0.25, 0.5, 0.75)), strict=True)
    assert doses == approx(recorded[family]["dose"], abs=1e-5)
    assert errors == approx(recorded[family]["se"], abs=1e-5)
