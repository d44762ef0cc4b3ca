"""C&RT as scikit-learn estimators."""

from collections.abc import Mapping
from typing import Any, Literal

from gpucta.cart.analysis import analyse_cart
from gpucta.estimators.base import TreeClassifier, TreeRegressor
from gpucta.estimators.grown import CLASS_PARAMETERS, SHARED_PARAMETERS, GrownEstimator
from gpucta.settings import Label
from gpucta.tree.settings import CartSettings, Criterion, Pruning, SurrogateRank

_PARAMETERS = """

    Parameters
    ----------
    complexity : the share of the root's risk that a split must save. Below 0, every split is kept.
    surrogates, surrogate_rank : the most for each split, ranked by "agreement" or "improvement".
    like_rpart : break ties and prune as R's rpart does."""


class _Cart(GrownEstimator):
    _defaults = CartSettings()
    _grow = staticmethod(analyse_cart)


class CARTClassifier(_Cart, TreeClassifier):
    __doc__ = f"""A C&RT tree for two or more classes.{_PARAMETERS}{SHARED_PARAMETERS}{CLASS_PARAMETERS}\
    criterion : "gini" or "entropy".
    """

    def __init__(
        self,
        *,
        criterion: Criterion = "gini",
        priors: Literal["data", "equal"] | Mapping[Label, float] = "data",
        costs: Mapping[tuple[Label, Label], float] | None = None,
        complexity: float = 0.01,
        surrogates: int = 5,
        surrogate_rank: SurrogateRank = "agreement",
        like_rpart: bool = False,
        min_split: int = 20,
        min_leaf: int = 7,
        max_depth: int = 30,
        cv: Any = 10,
        prune: Pruning = "1se",
        frequencies: bool | Literal["auto"] = "auto",
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.criterion = criterion
        self.priors = priors
        self.costs = costs
        self.complexity = complexity
        self.surrogates = surrogates
        self.surrogate_rank = surrogate_rank
        self.like_rpart = like_rpart
        self.min_split = min_split
        self.min_leaf = min_leaf
        self.max_depth = max_depth
        self.cv = cv
        self.prune = prune
        self.frequencies = frequencies
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs


class CARTRegressor(_Cart, TreeRegressor):
    __doc__ = f"A C&RT tree for a number.{_PARAMETERS}{SHARED_PARAMETERS}"

    def __init__(
        self,
        *,
        complexity: float = 0.01,
        surrogates: int = 5,
        surrogate_rank: SurrogateRank = "agreement",
        like_rpart: bool = False,
        min_split: int = 20,
        min_leaf: int = 7,
        max_depth: int = 30,
        cv: Any = 10,
        prune: Pruning = "1se",
        frequencies: bool | Literal["auto"] = "auto",
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.complexity = complexity
        self.surrogates = surrogates
        self.surrogate_rank = surrogate_rank
        self.like_rpart = like_rpart
        self.min_split = min_split
        self.min_leaf = min_leaf
        self.max_depth = max_depth
        self.cv = cv
        self.prune = prune
        self.frequencies = frequencies
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs
