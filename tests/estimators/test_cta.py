import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from benchmarks import noise
from gpucta import CTAClassifier, UserError, load
from gpucta.cli.main import main
from tests.trees import geriatric, patients

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "A weight is not a count: repeating a row makes p smaller.",
}


def test_scikit_learn_accepts_it():
    checks = check_estimator(CTAClassifier(), expected_failed_checks=EXPECTED_FAILURES, on_skip=None)
    assert {check["check_name"] for check in checks if check["status"] == "xfail"} == set(EXPECTED_FAILURES)


def test_the_default_is_guarded_greedy_and_pruned():
    settings = CTAClassifier().fit(*geriatric()).result_.settings
    assert (settings.guarded, settings.enumerate, settings.prune) == (True, "off", 0.05)


@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        ("", {}),
        ("--classic --iterations 900 --seed 4", {"method": "classic", "iterations": 900, "random_state": 4}),
    ],
)
def test_it_gives_the_tree_of_the_command_line(tmp_path, monkeypatch, options, parameters):
    monkeypatch.chdir(tmp_path)
    table, y, _ = patients()
    pd.DataFrame(table).assign(y=y).to_parquet("data.parquet")
    assert main(f"tree data.parquet --class y --save model.json {options}".split()) == 0
    assert CTAClassifier(loo="report", **parameters).fit(table, y).tree_ == load("model.json").tree_


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"method": "fast"}, "no method 'fast'"),
        ({"prune": 5}, "PRUNE must be a probability"),
        ({"min_denom": "ten"}, "min_denom"),
        ({"enumerate": True}, "enumerate"),
        ({"force": {1: "height"}}, "height"),
    ],
)
def test_a_wrong_parameter_is_named(parameters, message):
    with pytest.raises(UserError, match=message):
        CTAClassifier(**parameters).fit(*geriatric())


@pytest.mark.parametrize(
    "kind", [noise.ordered, noise.categorical, noise.weighted_by_attribute, noise.weighted_by_class]
)
def test_noise_seldom_gives_a_tree(kind):
    assert noise.false_trees(kind, 30) <= 4  # The 98th percentile at a rate of 5%.


def test_the_classic_method_finds_trees_in_the_same_noise():
    assert noise.false_trees(noise.ordered, 30, "classic") >= 15


def test_only_under_the_classic_method_does_a_mostly_missing_attribute_take_the_root():
    assert noise.displacements(20) == 0
    assert noise.displacements(20, "classic") >= 10
