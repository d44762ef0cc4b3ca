import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

import gpucta
from gpucta import ODAClassifier, UserError

SIZES = np.arange(30.0)
TABLE = {"noise": SIZES % 2, "size": SIZES}
KINDS = np.repeat(["small", "middling", "large"], 10)


def test_scikit_learn_accepts_it():
    check_estimator(ODAClassifier(), on_skip=None)


def test_the_best_attribute_predicts_and_a_value_at_a_cut_goes_left(tmp_path):
    ODAClassifier().fit(TABLE, KINDS).save(tmp_path / "rule.json")
    model = gpucta.load(tmp_path / "rule.json")
    new = {"size": [9.5, 9.6, 19.5, 19.6]}
    assert model.predict(new).tolist() == ["small", "middling", "middling", "large"]
    assert model.predict_proba(new).argmax(axis=1).tolist() == [2, 1, 1, 0]
    assert model.predict_table({"size": [np.nan]})["stopped"].to_pylist() == [True]


def test_only_the_guarded_default_adjusts_p_for_the_attributes_tried():
    guarded, classic = (
        model.fit(TABLE, SIZES % 20 > 7).tree_.nodes[0].evidence
        for model in (ODAClassifier(), ODAClassifier(method="classic"))
    )
    assert guarded.p.source == "exact"
    assert guarded.adjusted_p == pytest.approx(1 - (1 - classic.p.value) ** 2)
    assert classic.adjusted_p is None


def test_a_direction_may_be_a_range():
    model = ODAClassifier(direction=range(2, -1, -1)).fit(np.arange(6.0)[:, None], [2, 2, 1, 1, 0, 0])
    assert model.result_.best.rule.classes == (2, 1, 0)


def test_a_tie_rule_may_name_a_class():
    x, y = np.arange(4.0)[:, None], ["a", "b", "a", "b"]
    cuts = [ODAClassifier(primary=("sens", name)).fit(x, y).tree_.nodes[0].split.cuts for name in "ab"]
    assert cuts == [(2.5,), (0.5,)]
    with pytest.raises(UserError, match="primary"):
        ODAClassifier(primary="best").fit(x, y)


@pytest.mark.parametrize("priors", ["on", "off"])
@pytest.mark.parametrize("rival", ["two values", "a tenth", "many categories"])
def test_a_sparse_or_lucky_attribute_does_not_displace_a_sound_one(rival, priors):
    rng = np.random.default_rng(0)
    y, rows = np.arange(400) % 2, np.arange(400)
    rivals = {
        "two values": np.where(rows < 2, y, np.nan),
        "a tenth": np.where(rows < 40, y, np.nan),
        "many categories": np.char.add("c", rng.integers(0, 180, 400).astype(str)),
    }
    table = {"rival": rivals[rival], "sound": y + rng.normal(size=400)}
    for method, best in (("guarded", "sound"), ("classic", "rival")):
        model = ODAClassifier(method=method, priors=priors, iterations=500).fit(table, y)
        assert model.feature_names_in_[model.feature_importances_.argmax()] == model.to_dict()["best"] == best
        assert f"The best in training is {best}." in model.summary()


def test_what_one_attribute_cannot_do_is_refused():
    with pytest.raises(UserError, match="not 'stable'"):
        ODAClassifier(loo="stable").fit(TABLE, KINDS)
    with pytest.raises(UserError, match="Every value of X is missing"):
        ODAClassifier().fit({"size": SIZES * np.nan}, KINDS)
