"""Tables as samples for a tree that has other training rows, or has already been fitted."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np
from msgspec import structs

from gpucta.data.dataset import Dataset, distinct_names
from gpucta.data.filters import MissingCode
from gpucta.data.sample import Sample
from gpucta.data.selection import Selection, make_holdout, make_sample, selected_rows
from gpucta.errors import UserError
from gpucta.tree.model import Tree
from gpucta_kernels.arrays import Floats


def named_holdouts(
    files: Sequence[Dataset], selection: Selection, sample: Sample, say: Callable[[str], None]
) -> dict[str, Sample]:
    """Each is named after its file, without the folder, which a saved model should not reveal."""
    names = distinct_names(PurePath(file.source or "hold-out").name for file in files)
    return {name: make_holdout(file, selection, sample, say) for name, file in zip(names, files, strict=True)}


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


def as_fitted(tree: Tree, sample: Sample, copies_together: bool) -> Sample:
    """To a tree without weights, weights can only be frequencies, and are written out as rows."""
    from gpucta.tree.selection import observations

    if sample.weights is None or tree.nodes[0].weights:
        return sample
    if (sample.weights != sample.weights.round()).any():
        raise UserError("The tree was fitted without weights.", "Leave them out here too.")
    if copies_together and sample.groups is None:
        sample = replace(sample, groups=np.arange(len(sample), dtype=np.int32))
    return observations(sample, frequencies=True)[0]


def check_training_sample(tree: Tree, sample: Sample) -> None:
    root = tree.nodes[0]
    counts = tuple(np.bincount(sample.y, minlength=len(tree.classes)).tolist()) if tree.classes else ()
    if (len(sample), counts) != (root.n, root.counts):
        problem = f"These are not the {root.n:,} rows that the tree was fitted to."
        raise UserError(problem, "Give those, or test it on other rows with holdout.")
    if root.weights and sample.weights is None:
        raise UserError("The tree was fitted with weights.", "Give them here too.")


def by_table_row(values: Floats, dataset: Dataset, selection: Selection) -> Floats:
    """The values of a sample's rows, at their places among all the rows of its table. The others get NaN."""
    rows, spread = selected_rows(dataset, selection), np.full(len(dataset), np.nan)
    spread[slice(None) if rows is None else rows] = values
    return spread
