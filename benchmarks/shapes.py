"""Every method at its defaults, on awkward tables that no other benchmark uses.

Each figure is its time over that of scikit-learn's plain tree of depth 6 on the same table, so less is better.
Name methods to run only those: python -m benchmarks.shapes CTA screen
"""

import sys

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import gpucta
from benchmarks.timing import cpu_seconds

ROWS = (200, 5_000, 50_000)
SHAPES = ("plain", "heavy ties", "99:1 classes", "200 categories", "60% missing", "weights", "wide")
ONE_CORE = {"n_jobs": 1}
METHODS = {
    "CTA": lambda x, y, w: gpucta.CTAClassifier(**ONE_CORE).fit(x, y, w),
    "UniODA": lambda x, y, w: gpucta.ODAClassifier(**ONE_CORE).fit(x, y, w),
    "C&RT": lambda x, y, w: gpucta.CARTClassifier(**ONE_CORE).fit(x, y, w),
    "CHAID": lambda x, y, w: gpucta.CHAIDClassifier(**ONE_CORE).fit(x, y, w),
}


def table(shape, rows):
    """(attributes, classes, weights). The class follows skewed attributes, one of them only where another is high."""
    rng = np.random.default_rng(rows)
    rows, columns = (max(rows // 50, 40), 1000) if shape == "wide" else (rows, 20)
    x = rng.gamma(2, size=(rows, columns))
    risk = x[:, 0] + (x[:, 1] > 2) * x[:, 2] - np.sqrt(x[:, 3]) + rng.logistic(size=rows)
    y = risk > np.quantile(risk, 0.99 if shape == "99:1 classes" else 0.6)
    if shape == "heavy ties":
        x = np.minimum(x // 1.5, np.arange(columns) % 4 + 1)
    if shape == "60% missing":
        x[rng.random(x.shape) < 0.6] = np.nan
    frame = pd.DataFrame(x).add_prefix("x")
    if shape == "200 categories":
        frame = frame.apply(lambda c: pd.Categorical(pd.qcut(c, min(200, rows // 10), labels=False) * 7919 % 1000))
    return frame, y.astype(int), rng.uniform(0.2, 3, rows) if shape == "weights" else None


def relative_times(shape, rows, methods):
    x, y, w = table(shape, rows)
    numbers, repeats = x.to_numpy(float), 3 if rows < 10_000 else 1
    peer = cpu_seconds(lambda: DecisionTreeClassifier(max_depth=6).fit(numbers, y, w), repeats, warm=False)
    return [cpu_seconds(lambda: METHODS[name](x, y, w), repeats, rows < 10_000) / peer for name in methods]  # noqa: B023


def main(methods):
    print(f"| table ({', '.join(f'{rows:,}' for rows in ROWS)} rows) | {' | '.join(methods)} |")
    print("|---" * (len(methods) + 1) + "|")
    for shape in SHAPES:
        by_method = zip(*(relative_times(shape, rows, methods) for rows in ROWS), strict=True)
        cells = (", ".join(f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2g}" for ratio in each) for each in by_method)
        print(f"| {shape} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(METHODS))
