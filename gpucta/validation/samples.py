"""A table as the sample of a tree that has already been fitted."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from msgspec import structs

from gpucta.data.dataset import Dataset
from gpucta.data.filters import MissingCode
from gpucta.data.sample import Sample
from gpucta.data.selection import Selection, make_holdout, make_sample, selected_rows
from gpucta.errors import UserError
from gpucta.tree.model import Tree
from gpucta_kernels.arrays import Floats


def sample_for(
    tree: Tree, dataset: Dataset, selection: Selection, say: Callable[[str], None] = lambda _: None
) -> Sample:
    """Coded as the tree's training rows were. Its attributes are the tree's, whatever the selection says."""
    target = structs.replace(tree.target, name=selection.target)
    coding = Sample(tree.attributes, np.empty((len(tree.attributes), 0)), target, np.empty(0))
    sample = replace(make_holdout(dataset, selection, coding, say), target=tree.target)
    if selection.group is None:
        return sample
    grouped = make_sample(dataset, replace(selection, target_kind="class" if tree.classes else "number", attributes=()))
    if len(grouped) < len(sample):
        raise UserError(f"Some rows have no {selection.group}.", "Give every row a group.")
    return replace(sample, group=grouped.group, groups=grouped.groups)


def selection_for(tree: Tree, selection: Selection) -> Selection:
    """The codes that stood for a missing target do so still."""
    codes = [MissingCode(code, (selection.target,)) for code in tree.target.missing]
    return replace(selection, missing=[*selection.missing, *codes])


def check_training_sample(tree: Tree, sample: Sample) -> None:
    root = tree.nodes[0]
    counts = tuple(np.bincount(sample.y, minlength=len(tree.classes)).tolist()) if tree.classes else ()
    if (len(sample), counts) != (root.n, root.counts):
        problem = f"These are not the {root.n:,} rows that the tree was fitted to."
        raise UserError(problem, "Give those, or test it on other rows with holdout.")
    if bool(root.weights) != (sample.weights is not None):
        raise UserError(f"The tree was fitted with{'out' * (not root.weights)} weights.", "Give its rows as they were.")


def by_table_row(values: Floats, dataset: Dataset, selection: Selection) -> Floats:
    """The values of a sample's rows, at their places among all the rows of its table. The others get NaN."""
    rows, spread = selected_rows(dataset, selection), np.full(len(dataset), np.nan)
    spread[slice(None) if rows is None else rows] = values
    return spread
