"""Each CUDA kernel against the CPU.

A check takes a size, which is 1 in the simulator and larger on a card, and returns a function of
the device. Its results on "cpu" and "cuda" must be equal. Together the checks must launch every kernel.
"""

from importlib import import_module

import numpy as np
from msgspec.structs import replace

from gpucta.cta.analysis import fit_cta, node_candidates
from gpucta.data.sample import Sample, Variable
from gpucta.oda.analysis import pose
from gpucta.oda.fitting import fit_levels
from gpucta.oda.permuting import Sampler
from gpucta.runtime import Runtime
from gpucta.settings import MonteCarlo, Settings
from gpucta_kernels.cpu.orders import sort_orders
from gpucta_kernels.cpu.trials import lay_out
from gpucta_kernels.two_class.criterion import EITHER_WAY
from gpucta_kernels.two_class.trials import CLASSES_AMONG_WEIGHTS, PAIRS
from tests.cta.samples import messy
from tests.screening.samples import on_both_devices


def two_class_p(size, weighted, **options):
    """An ordered and a categorical attribute. Their LOOp are the trials with low thresholds."""
    sample = messy(4, 14 * size, 2, weighted, signal=0.2 / size)
    settings = Settings(mcarlo=MonteCarlo(21 * size**2), loo="report", max_level=1, **options)
    return lambda device: [found.evidence for found in node_candidates(sample, settings, Runtime(device))]


def enumeration(size, weighted):
    sample = messy(2, 24 * size, 3 + size // 3, weighted)
    settings = Settings(
        enumerate="full", cutoff=0.9, loo="report", max_level=3, exact=True, mcarlo=MonteCarlo(6 * size)
    )
    return lambda device: replace(fit_cta(sample, settings, Runtime(device)), device="", seconds=0)


def weighted_trials(size, rows, permuted):
    """Trees with guards, or with the rows that buckets need, would be too slow for the simulator."""
    sample = messy(4, rows * size, 2, weighted=True, missing=0)
    orders, _ = sort_orders(sample.x, sample.y, 1)
    scales = np.bincount(sample.y, sample.weights)[::-1]
    threshold = scales.prod() * (1 + 1.6 / len(sample) ** 0.5)
    spec = np.array([[0, len(sample), sample.y.sum(), (orders[1] & 1).sum(), *scales, threshold]])
    kind = {"permuted": permuted, "rules": EITHER_WAY, "rescaled": True, "seed": 5}
    trials = [lay_out(orders[1], spec, sample.weights, categorical=mapped, **kind) for mapped in (False, True)]

    def count(device):
        driver = import_module(f"gpucta_kernels.{device}.permutations")
        return [driver.count_hits(some, np.array([0]), 3, 30 * size**2, 1, lambda _: None).tolist() for some in trials]

    return count


def several_classes(size, classes, categorical=False, weighted=False, alone=False, repeats=1, values=7, **options):
    """The hits of a rule no better than chance, with ties counted as half."""
    random, rows = np.random.default_rng(classes), 14 * size
    sample = Sample(
        (Variable("x", categorical, tuple(range(values))),),
        random.integers(values, size=(1, rows)).astype(float),
        Variable("y", True, tuple(range(classes))),
        np.arange(rows, dtype=np.int32) % classes,
        random.uniform(1, 9, rows) if weighted else None,
        repeats=None if weighted else repeats + random.integers(2, size=rows),
    )
    problem = pose(sample, Settings(**options), 0)
    observed = problem.criterion(fit_levels(problem).predicted)
    return lambda device: Sampler(Runtime(device), 3, 12 * size**2, adjust=True).p(problem, observed, alone)


CHECKS = {
    "joint permutations": lambda size: on_both_devices(size, 2, weighted=False),
    "joint permutations, weights moving": lambda size: on_both_devices(size, 2, weighted=True),
    "joint permutations, weights staying": lambda size: on_both_devices(size, 2, weighted=True, weights_move=False),
    "joint permutations, three classes": lambda size: on_both_devices(size, 3, weighted=True),
    "two classes": lambda size: two_class_p(size, weighted=False),
    "two classes, directional PAC": lambda size: two_class_p(size, weighted=False, priors="off", direction=(1, 0)),
    "two classes, weighted": lambda size: two_class_p(size, weighted=True),
    "two classes, class among weights": lambda size: weighted_trials(size, 14, CLASSES_AMONG_WEIGHTS),
    "two classes, buckets": lambda size: weighted_trials(size, 130, PAIRS),
    "several classes": lambda size: several_classes(size, 4),
    "several classes, by sets on the CPU": lambda size: several_classes(size, 8, values=60 * size),
    "several classes, directional": lambda size: several_classes(size, 3, direction=(2, 0, 1), degen=True),
    "several classes, weighted": lambda size: several_classes(size, 3, weighted=True),
    "several classes, alone": lambda size: several_classes(size, 3, True, True, True, priors="weighted"),
    "several classes, table": lambda size: several_classes(size, 3, True, repeats=900),
    "two classes, table": lambda size: several_classes(size, 2, repeats=9000, priors="off"),
    "enumeration": lambda size: enumeration(size, weighted=False),
    "enumeration, weighted": lambda size: enumeration(size, weighted=True),
}
