"""What was read, in a few lines, so that the user can see a misreading at once."""

import numpy as np

from gpucta.data.dataset import Dataset, listing
from gpucta.data.sample import Sample, Variable

_MOST_NAMES = 8


def describe_dataset(dataset: Dataset) -> list[str]:
    size = f"{_count(len(dataset), 'row')} and {_count(len(dataset.names), 'column')}"
    return [f"Read {size}{f' from {dataset.source}' if dataset.source else ''}.", *dataset.remarks]


def describe_sample(sample: Sample) -> list[str]:
    return [_rows(sample), _target(sample), *_types(sample), *_missing(sample)]


def _rows(sample: Sample) -> str:
    needed = " or ".join(
        filter(None, [sample.target.name, sample.weight_name, sample.group.name if sample.group else None])
    )
    dropped = {f"without {needed}": sample.dropped.missing, "excluded": sample.dropped.excluded}
    reasons = "".join(f"; {count:,} {reason}" for reason, count in dropped.items() if count)
    weight = f", weighted by {sample.weight_name}" if sample.weight_name else ""
    used = len(sample) if sample.repeats is None else sample.repeats.sum()
    return f"Rows: {used:,} used{weight}{reasons}."


def _target(sample: Sample) -> str:
    if not sample.classes:
        return f"Target: {sample.target.name}, a number from {sample.y.min():g} to {sample.y.max():g}."
    counts = np.bincount(sample.y, sample.repeats, len(sample.classes))
    classes = [f"{label} ({count:,.0f})" for label, count in zip(sample.classes, counts, strict=True)]
    return f"Classes of {sample.target.name}: {listing(classes, _MOST_NAMES)}."


def _types(sample: Sample) -> list[str]:
    kinds: dict[str, list[str]] = {"Numeric": [], "Ordered": [], "Categorical": []}
    for attribute in sample.attributes:
        kind = "Categorical" if attribute.categorical else "Numeric" if attribute.levels is None else "Ordered"
        kinds[kind].append(_with_levels(attribute))
    return [f"{kind}: {listing(names, _MOST_NAMES)}." for kind, names in kinds.items() if names]


def _with_levels(variable: Variable) -> str:
    return variable.name if variable.levels is None else f"{variable.name} ({_count(len(variable.levels), 'level')})"


def _missing(sample: Sample) -> list[str]:
    counts = [
        (np.count_nonzero(np.isnan(values)), variable)
        for values, variable in zip(sample.x, sample.attributes, strict=True)
    ]
    lacking = [f"{variable.name} ({count:,})" for count, variable in sorted(counts, key=lambda pair: -pair[0]) if count]
    return [f"Missing values: {listing(lacking, _MOST_NAMES) or 'none'}."]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
