"""What every benchmark shares: clocks, R, and the table of ratios."""

import subprocess
import time
from collections.abc import Callable


def cpu_seconds(work: Callable[[], object], repeats: int = 3, warm: bool = True) -> float:
    """The least processor time of several runs. For one thread, this is the time on a core of its own."""
    return _least(time.process_time, work, repeats, warm)


def wall_seconds(work: Callable[[], object], repeats: int = 3, warm: bool = True) -> float:
    return _least(time.perf_counter, work, repeats, warm)


def r_seconds(setup: str, work: str, repeats: int = 1) -> float:
    """The least processor time that R takes for `work`, once it has run `setup`."""
    script = f"{setup}\ncat(min(replicate({repeats}, sum(system.time({{ {work} }})[1:2]))))"
    done = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True, check=True)
    return float(done.stdout.split()[-1])


def show_ratio(job: str, peer: str, peer_seconds: float, our_seconds: float, aim: float | None = None) -> None:
    """Print one Markdown table row: how many times faster than the peer we are."""
    ratio = peer_seconds / our_seconds
    verdict = "" if aim is None else f"{aim:g}× {'met' if ratio >= aim else 'MISSED'}"
    print(f"| {job} | {peer} | {ratio:,.{0 if ratio >= 20 else 2}f}× | {verdict} |", flush=True)


def _least(clock: Callable[[], float], work: Callable[[], object], repeats: int, warm: bool) -> float:
    if warm:
        work()
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)
