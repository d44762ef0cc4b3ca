"""Which checks to run on a tree."""

from msgspec import Struct

from gpucta.settings import DEFAULT_SEED, require

DEFAULT_FOLDS = 10
DEFAULT_RESAMPLES = 2000
MOST_REPEATS = 1000
MOST_DRAWS = 1_000_000


class ValidationPlan(Struct, frozen=True, kw_only=True):
    folds: int = DEFAULT_FOLDS  # 0 skips cross-validation. A sample with fewer rows or groups has one fold for each.
    repeats: int = 1
    permutations: int = 0
    split_halves: bool = False
    resamples: int = DEFAULT_RESAMPLES  # Of each bootstrap. 0 skips them.
    confidence: float = 95.0
    bootstrap_training: bool = False
    seed: int = DEFAULT_SEED

    def __post_init__(self) -> None:
        require(self.folds == 0 or self.folds >= 2, "Cross-validation needs 2 folds or more; 0 turns it off.")
        require(1 <= self.repeats <= MOST_REPEATS, f"Cross-validation can be repeated 1 to {MOST_REPEATS:,} times.")
        require(0 <= self.permutations <= MOST_DRAWS, f"The permutations must number from 0 to {MOST_DRAWS:,}.")
        require(
            self.resamples == 0 or 100 <= self.resamples <= MOST_DRAWS,
            f"A bootstrap needs from 100 to {MOST_DRAWS:,} resamples; 0 turns it off.",
        )
        require(50 <= self.confidence < 100, "The confidence is a percentage from 50 to below 100, such as 95.")
        require(0 <= self.seed < 2**63, "The seed must be a whole number from 0 to 2^63 - 1.")
