"""CHAID as scikit-learn estimators."""

from collections.abc import Mapping
from typing import Any, Literal

from gpucta.chaid.analysis import analyse_chaid
from gpucta.estimators.base import TreeClassifier, TreeRegressor
from gpucta.estimators.grown import CLASS_PARAMETERS, SHARED_PARAMETERS, GrownEstimator
from gpucta.settings import Label
from gpucta.tree.settings import Bonferroni, ChaidSettings, ChiSquare, Pruning

_PARAMETERS = """

    Parameters
    ----------
    exhaustive : merge categories to the end, and keep the most significant grouping.
    alpha_merge, alpha_split : the p above which two categories merge, and the largest adjusted p of a split.
    bonferroni : "kass", "biggs" or "none". "auto" is Kass's multiplier, or Biggs's if exhaustive.
    bins, rebin : the most bins of a numeric attribute, and whether they are made again at each node.
    like_spss : break ties, and test single rows, as SPSS does."""


class _Chaid(GrownEstimator):
    _defaults = ChaidSettings()
    _grow = staticmethod(analyse_chaid)


class CHAIDClassifier(_Chaid, TreeClassifier):
    __doc__ = f"""A CHAID tree for two or more classes.{_PARAMETERS}{SHARED_PARAMETERS}{CLASS_PARAMETERS}\
    test : the "pearson" or the "likelihood" chi-square.
    """

    def __init__(
        self,
        *,
        test: ChiSquare = "pearson",
        priors: Literal["data", "equal"] | Mapping[Label, float] = "data",
        costs: Mapping[tuple[Label, Label], float] | None = None,
        exhaustive: bool = False,
        alpha_merge: float = 0.05,
        alpha_split: float = 0.05,
        bonferroni: Bonferroni = "auto",
        bins: int = 10,
        rebin: bool = False,
        like_spss: bool = False,
        min_split: int = 20,
        min_leaf: int = 7,
        max_depth: int = 3,
        cv: Any = 10,
        prune: Pruning = "none",
        frequencies: bool | Literal["auto"] = "auto",
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.test = test
        self.priors = priors
        self.costs = costs
        self.exhaustive = exhaustive
        self.alpha_merge = alpha_merge
        self.alpha_split = alpha_split
        self.bonferroni = bonferroni
        self.bins = bins
        self.rebin = rebin
        self.like_spss = like_spss
        self.min_split = min_split
        self.min_leaf = min_leaf
        self.max_depth = max_depth
        self.cv = cv
        self.prune = prune
        self.frequencies = frequencies
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs


class CHAIDRegressor(_Chaid, TreeRegressor):
    __doc__ = f"A CHAID tree for a number.{_PARAMETERS}{SHARED_PARAMETERS}"

    def __init__(
        self,
        *,
        exhaustive: bool = False,
        alpha_merge: float = 0.05,
        alpha_split: float = 0.05,
        bonferroni: Bonferroni = "auto",
        bins: int = 10,
        rebin: bool = False,
        like_spss: bool = False,
        min_split: int = 20,
        min_leaf: int = 7,
        max_depth: int = 3,
        cv: Any = 10,
        prune: Pruning = "none",
        frequencies: bool | Literal["auto"] = "auto",
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.exhaustive = exhaustive
        self.alpha_merge = alpha_merge
        self.alpha_split = alpha_split
        self.bonferroni = bonferroni
        self.bins = bins
        self.rebin = rebin
        self.like_spss = like_spss
        self.min_split = min_split
        self.min_leaf = min_leaf
        self.max_depth = max_depth
        self.cv = cv
        self.prune = prune
        self.frequencies = frequencies
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs
