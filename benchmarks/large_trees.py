"""A greedy tree with exact p and LOO on large tables, beside plain trees that test nothing."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from benchmarks.tables import signal_table
from benchmarks.timing import cpu_seconds, r_seconds, show_ratio
from gpucta import CTAClassifier

SIZES = [(6_553, 500), (20_000, 500), (65_535, 500), (10_000, 50), (100_000, 50), (1_000_000, 50)]


def ours(folder: Path) -> tuple[float, int, int]:
    """Seconds, splits and peak bytes. It runs in a process of its own, which holds the user's table too."""
    x, y = np.load(folder / "x.npy"), np.load(folder / "y.npy")
    model = CTAClassifier(method="classic", loo=0.05, max_level=6, device="cpu", n_jobs=1)
    seconds = cpu_seconds(lambda: model.fit(x, y), 2)
    # Linux only. `ru_maxrss` would count the parent's memory from before the exec.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return seconds, len(model.result_.unpruned.tree.nodes) // 2, peak * 1024


def rpart_seconds(folder: Path, rows: int, attributes: int) -> float:
    setup = f"""library(rpart); v <- readBin('{(folder / "table").as_posix()}', 'double', {rows * (attributes + 1)})
        d <- as.data.frame(matrix(v, {rows})); d$V1 <- factor(d$V1); rm(v)"""
    control = "rpart.control(maxdepth = 6, cp = 0, xval = 0, maxcompete = 0, maxsurrogate = 0, usesurrogate = 0)"
    return r_seconds(setup, f"rpart(V1 ~ ., d, control = {control})")


def compare(rows: int, attributes: int, folder: Path) -> None:
    sample = signal_table(rows, attributes)
    x = np.ascontiguousarray(sample.x.T)
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", sample.y)
    np.vstack([sample.y, sample.x]).tofile(folder / "table")
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        seconds, splits, peak = process.submit(ours, folder).result()
    job = f"{rows:,} × {attributes}, {splits} splits"
    plain = DecisionTreeClassifier(max_depth=6)
    show_ratio(job, "scikit-learn", cpu_seconds(lambda: plain.fit(x, sample.y), 1, warm=False), seconds, 3)
    show_ratio(job, "rpart", rpart_seconds(folder, rows, attributes), seconds, 3)
    show_ratio(f"{job}: peak {peak / 1e6:,.0f} MB", "3 × the table + 500 MB", 3 * x.nbytes + 5e8, peak, 1)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for rows, attributes in SIZES:
            compare(rows, attributes, Path(folder))


if __name__ == "__main__":
    main()
