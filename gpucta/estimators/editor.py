"""Trees by hand, in Python."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from gpucta.data.frames import as_cells, as_dataset
from gpucta.data.selection import Selection, sample_from_arrays
from gpucta.editing.editor import Editor
from gpucta.editing.reopening import sample_for
from gpucta.estimators.model import ClassVerbs, Fitted, has_names
from gpucta.report import terminal
from gpucta.report.editing import candidates_block
from gpucta.report.trees import outline
from gpucta.runtime import Runtime
from gpucta.tree.selection import observations
from gpucta.tree.settings import TreeMethod, default_settings, revised


class TreeEditor(Editor, ClassVerbs):
    """An editor that also predicts, reports and saves as a model does, with its present tree."""

    _state: Fitted | None = None

    def candidates_table(self, node: int) -> str:
        """`candidates`, as the prompt shows them."""
        return terminal.render([candidates_block(self.tree, self.candidates(node))])

    def _fitted(self) -> Fitted:
        if self._state is None or self._state.result is not self.result:
            self._state = Fitted(self.result)
        return self._state

    def __repr__(self) -> str:
        return terminal.render([outline(self.tree)]).rstrip()

    def _repr_html_(self) -> str:
        return self._diagram()


def edit(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    method: TreeMethod = "cart",
    target_kind: Literal["auto", "class", "number"] = "auto",
    categorical: Any = (),
    groups: Any = None,
    **settings: Any,
) -> TreeEditor:
    """Start a tree from its root. `settings` are the method's, such as `min_leaf=10`; `groups` stay whole in folds."""
    sample = sample_from_arrays(X, y, sample_weight, target_kind=target_kind, categorical=categorical, groups=groups)
    return TreeEditor(sample, revised(default_settings(method), settings), Runtime())


def editor_of(fitted: Fitted, X: Any, y: Any, weights: Any, threads: int) -> TreeEditor:
    """The rows are taken as `fit` took them: none of weight 0, and repeated if the tree counts them so."""
    tree = fitted.predictor.tree
    dataset = as_dataset(X, None if fitted.named and has_names(X) else fitted.names).with_column("y", as_cells(y))
    selection = Selection(target=dataset.names[-1])
    if weights is not None:
        weights = np.asarray(weights, np.float64)
        dataset = dataset.with_column("weight", np.where(weights == 0, np.nan, weights))
        selection = replace(selection, weight=dataset.names[-1])
    sample = replace(sample_for(tree, dataset, selection), weight_name=getattr(fitted.result, "weight_name", None))
    sample = observations(sample, frequencies=not tree.nodes[0].weights)[0]
    return TreeEditor(sample, fitted.result.settings, Runtime(threads=threads), tree)
