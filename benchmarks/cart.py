"""C&RT on one core against rpart and scikit-learn, at equal settings.

python -m benchmarks.cart [ROWS ...]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.timing import cpu_seconds, r_seconds, show_ratio
from gpucta.cart.analysis import analyse_cart
from gpucta.data.selection import sample_from_arrays
from gpucta.runtime import Runtime
from gpucta.tree.settings import CartSettings

COLUMNS = 20


def make_table(rows: int, classes: int, missing: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Twenty normal attributes, of which five matter. With no classes, the target is a number."""
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, COLUMNS))
    x[:, 5:10] += x[:, :5]  # Surrogates need something to find.
    y = x[:, 0] + x[:, 1] * x[:, 2] + np.sin(2 * x[:, 3]) + (x[:, 4] > 0) + random.normal(size=rows)
    x[random.random(x.shape) < missing] = np.nan
    return x, np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y


def ours(x: np.ndarray, y: np.ndarray, classes: int, settings: CartSettings) -> float:
    def fit() -> None:
        sample = sample_from_arrays(x, y, target_kind="class" if classes else "number")
        analyse_cart(sample, settings, Runtime("cpu", threads=1))

    return cpu_seconds(fit, repeats=10 if len(y) < 10_000 else 1, warm=len(y) < 10_000)


def rpart(x: np.ndarray, y: np.ndarray, classes: int, settings: CartSettings) -> float:
    loops = max(10_000 // len(y), 1)  # R's clock counts milliseconds.
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.bin")
        np.vstack([x.T, y]).tofile(path)
        setup = f"""library(rpart)
            d <- as.data.frame(matrix(readBin('{path.as_posix()}', 'double', {x.size + len(y)}), {len(y)}))
            if ({classes}) d$V{COLUMNS + 1} <- factor(d$V{COLUMNS + 1})"""
        options = f"cp={settings.complexity}, xval={settings.folds}, maxsurrogate={settings.surrogates}, maxcompete=0"
        work = f"for (i in 1:{loops}) rpart(V{COLUMNS + 1} ~ ., d, {options})"
        return r_seconds(setup, work, repeats=3 if loops > 1 else 1) / loops


def scikit_learn(x: np.ndarray, y: np.ndarray, classes: int, settings: CartSettings) -> float:
    """It cannot stop growing at a complexity. Its nearest setting is to stop at the same fall in impurity."""
    impurity = 1 - 1 / classes if classes else y.var()
    tree = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
        min_samples_split=settings.min_split,
        min_samples_leaf=settings.min_leaf,
        max_depth=settings.max_depth,
        min_impurity_decrease=settings.complexity * impurity,
    )
    return cpu_seconds(lambda: tree.fit(x, y), repeats=10 if len(y) < 10_000 else 1, warm=False)


def main(sizes: list[int]) -> None:
    for classes in (0, 2):
        ours(*make_table(500, classes, 0.05), classes, CartSettings())
    for rows in sizes:
        for classes, kind in ((2, "2 classes"), (4, "4 classes"), (0, "number")):
            if classes == 4 and rows > 100_000:  # The peers would take minutes more.
                continue
            table = make_table(rows, classes)
            for complexity in (0.01, 0):
                job = *table, classes, CartSettings(complexity=complexity, surrogates=0, folds=0)
                seconds, peer = min((rpart(*job), "rpart"), (scikit_learn(*job), "scikit-learn"))
                show_ratio(f"C&RT, {rows:,} × {COLUMNS}, {kind}, cp {complexity}", peer, seconds, ours(*job), 2)
            if classes != 4:
                job = *make_table(rows, classes, missing=0.05), classes, CartSettings()
                name = f"C&RT, {rows:,} × {COLUMNS}, {kind}, 5% missing, surrogates, 10 folds"
                show_ratio(name, "rpart", rpart(*job), ours(*job), 3)


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or [1_000, 100_000, 1_000_000])
