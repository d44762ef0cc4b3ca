"""Everything that decides a screening's answer, apart from the data."""

from typing import Literal

from msgspec import Struct

from gpucta.settings import DEFAULT_ITERATIONS, DEFAULT_SEED, require, require_probability

Control = Literal["maxt", "holm", "fdr"]

MOST_ITERATIONS = 10_000_000  # Each permutation is remembered, in about 20 bytes.


class ScreenSettings(Struct, frozen=True, kw_only=True):
    iterations: int = DEFAULT_ITERATIONS  # With 0 there is no Westfall–Young adjustment.
    seed: int = DEFAULT_SEED
    alpha: float = 0.05
    control: Control | None = None  # The adjustment that picks the survivors.

    def __post_init__(self) -> None:
        require(0 <= self.iterations <= MOST_ITERATIONS, f"Iterations must be from 0 to {MOST_ITERATIONS:,}.")
        require(0 <= self.seed < 2**63, "The seed must be a whole number from 0 to 2^63 - 1.")
        require_probability("Alpha", self.alpha)
        require(self.control in (None, "maxt", "holm", "fdr"), "The control is maxt, holm or fdr.")
        require(self.iterations > 0 or self.control != "maxt", "The control maxt needs iterations above 0.")

    @property
    def deciding(self) -> Control:
        return self.control or ("maxt" if self.iterations else "holm")
