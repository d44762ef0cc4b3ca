"""A small job's whole process, against a script that only imports numba and calls one cached kernel."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import show_ratio
from gpucta.examples import write_example

ROUNDS = 5
BASELINE = """
import numba

@numba.njit(cache=True)
def double(x):
    return 2 * x

double(1)
"""
COMMANDS = [
    "tree patients.csv --class died --save model.json",
    *(f"{name} patients.csv --class died" for name in ("oda", "screen", "family", "decompose", "balance")),
    *(f"{name} patients.csv --target died" for name in ("cart", "chaid", "compare", "glm")),
    "power --ess 30",
    "predict model.json new_patients.csv",
    "report model.json",
    "--help",
]
SMALL_PROGRAM = "OPEN radar.dat; VARS return x1 TO x34; CLASS return; ATTR x3 TO x8; MC ITER 1000; {} GO;"


def process_seconds(arguments: list[str], folder: Path) -> float:
    """Processor time, which leaves out whatever else the machine is doing. Windows does not report it for children."""
    before = os.times()
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    after = os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return used or after.elapsed - before.elapsed


def main() -> None:
    jobs = {
        "small tree program": ["run", "tree.pgm"],
        "small UniODA program": ["run", "oda.pgm"],
    } | {f"`gpucta {line.split()[0]}`": line.split() for line in COMMANDS}
    commands = {"baseline": ["baseline.py"]} | {name: ["-m", "gpucta", *words] for name, words in jobs.items()}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_example("radar", folder)
        write_example("patients", folder)
        (folder / "baseline.py").write_text(BASELINE, "utf-8")
        (folder / "tree.pgm").write_text(SMALL_PROGRAM.format("LOO STABLE; PRUNE .05;"), "utf-8")
        (folder / "oda.pgm").write_text(SMALL_PROGRAM.format("LOO;"), "utf-8")
        rounds = [{name: process_seconds(words, folder) for name, words in commands.items()} for _ in range(ROUNDS)]
    least = {name: min(seconds[name] for seconds in rounds) for name in commands}
    for name in jobs:
        peer = f"numba and one cached kernel ({least['baseline']:.2f} s)"
        show_ratio(
            f"{name}, whole process ({least[name]:.2f} s)", peer, least["baseline"], least[name], round(1 / 1.5, 3)
        )


if __name__ == "__main__":
    main()
