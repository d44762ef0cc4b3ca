"""Take up a fitted or saved tree again. It holds no rows, so its data must be given anew."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from gpucta.data.dataset import Dataset
from gpucta.data.sample import Sample
from gpucta.data.selection import Selection, make_holdout, make_sample
from gpucta.errors import UserError
from gpucta.tree.model import Tree


def sample_for(tree: Tree, dataset: Dataset, selection: Selection) -> Sample:
    """The data, coded as the tree's own were. The selection's target stands for the tree's."""
    if tree.method == "oda":
        raise UserError("A rule for one attribute cannot be edited.", "Use a CTA, C&RT or CHAID tree.")
    coding = Sample(tree.attributes, np.empty((0, 0)), structs.replace(tree.target, name=selection.target), np.empty(0))
    sample = replace(make_holdout(dataset, selection, coding), target=tree.target)
    if selection.group is None:
        return sample
    grouped = make_sample(dataset, replace(selection, attributes=[tree.attributes[0].name]))
    if len(grouped) != len(sample):
        raise UserError(f"Some rows lack {selection.group}.", "Give every row its group.")
    return replace(sample, group=grouped.group, groups=grouped.groups)
