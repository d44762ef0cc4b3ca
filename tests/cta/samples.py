"""Samples for the two-class tests."""

from pathlib import Path

import numpy as np

from gpucta.data.sample import Sample, Variable


def sample_of(x, y, weights=None, categorical=()):
    """`x` has a row for each attribute. Those listed as categorical hold codes."""
    x = np.array(x, float, ndmin=2)
    variables = tuple(
        Variable(f"X{i + 1}", True, tuple(range(int(np.nanmax(row, initial=0)) + 1)))
        if i in categorical
        else Variable(f"X{i + 1}")
        for i, row in enumerate(x)
    )
    weights = None if weights is None else np.array(weights, float)
    return Sample(variables, x, Variable("Y", True, (0, 1)), np.array(y, np.int32), weights)


def radar():
    table = np.loadtxt(Path(__file__).parents[2] / "configs" / "radar.dat")
    return sample_of(table[:, 1:].T.copy(), table[:, 0])


def messy(seed, rows, attributes, weighted=False, missing=0.1, signal=1.0):
    """Ties, missing values, a categorical last attribute, and a class that depends on all of them."""
    rng = np.random.default_rng(seed)
    levels = rng.choice([2, 4, 10, 1000], attributes)
    levels[-1] = rng.choice([2, 3, 4])
    x = rng.integers(0, levels[:, None], (attributes, rows)).astype(float)
    effects = np.sin(x / levels[:, None] * rng.uniform(2, 7, (attributes, 1)))
    score = signal * (effects.sum(axis=0) + effects[0] * effects[-1]) + rng.normal(0, 0.4, rows)
    x[rng.random(x.shape) < missing * rng.integers(0, 3, (attributes, 1))] = np.nan
    weights = rng.integers(1, 6, rows) if weighted else None
    return sample_of(x, score > np.quantile(score, rng.uniform(0.3, 0.7)), weights, [attributes - 1])


def shape(scored):
    """{node number: attribute}"""
    nodes = zip(scored.tree.numbers(), scored.tree.nodes, strict=True)
    return {number: node.split.attribute for number, node in nodes if node.split}
