"""Everything that decides an ODA or CTA answer, apart from the data."""

from typing import Literal, get_args

from msgspec import Struct

from gpucta.errors import UserError

Label = str | int | float | bool
Priors = Literal["on", "off", "weighted"]

DEFAULT_SEED = 0
DEFAULT_ITERATIONS = 10_000
MAX_ITERATIONS = 2_000_000_000


class MonteCarlo(Struct, frozen=True):
    """MCARLO: how p is sampled."""

    iterations: int = DEFAULT_ITERATIONS
    stop: float | None = None  # The confidence, in percent, at which a test may end early.
    target: float | None = None
    sidak: int = 1  # The number of tests that `target` is adjusted for.
    adjust: bool = False  # Count tied permutations as half.

    def __post_init__(self) -> None:
        require(1 <= self.iterations <= MAX_ITERATIONS, f"Iterations must be from 1 to {MAX_ITERATIONS:,}.")
        require(self.stop is None or 50 < self.stop <= 100, "STOP is a percentage above 50, such as 99.9.")
        require(self.sidak >= 1, "SIDAK must be at least 1.")
        require_probability("TARGET", self.target)


class TieRule(Struct, frozen=True):
    """PRIMARY or SECONDARY. `of` is the class of SENS, or the group of GENSENS."""

    name: Literal["maxsens", "meansens", "sens", "samplerep", "balanced", "distance", "random", "genmean", "gensens"]
    of: Label | None = None


TIE_RULES: tuple[str, ...] = get_args(TieRule.__annotations__["name"])


class Settings(Struct, frozen=True, kw_only=True):
    """The defaults are those of a .pgm program. Use `msgspec.structs.replace` to vary one."""

    title: str = ""
    seed: int = DEFAULT_SEED
    priors: Priors = "on"
    direction: tuple[Label, ...] | None = None  # The classes, from the lowest attribute values to the highest.
    mcarlo: MonteCarlo | None = None
    exact: bool = False
    loo: Literal["off", "report", "stable"] | float = "off"  # A number is the largest LOOp admitted.

    # One attribute
    degen: bool = False
    primary: TieRule | None = None
    secondary: TieRule | None = None

    # Trees
    guarded: bool = False
    screened: int = 0  # Attributes that were tried and dropped before this analysis; the guard counts them.
    cutoff: float = 0.05
    prune: float | None = None
    prune_priors: bool = True
    enumerate: Literal["off", "root", "full"] = "off"
    min_obs: int = 0
    min_denom: int = 1
    max_level: int | None = None
    force: tuple[tuple[int, str], ...] = ()  # (node, attribute name)
    skip: tuple[int, ...] = ()
    use_fisher: bool = False

    def __post_init__(self) -> None:
        require(0 <= self.seed < 2**63, "The seed must be a whole number from 0 to 2^63 - 1.")
        require(self.priors in ("on", "off", "weighted"), "PRIORS is on, off or weighted.")
        require(self.enumerate in ("off", "root", "full"), "ENUMERATE is off, root or full.")
        require(self.min_obs >= 0 and self.min_denom >= 0, "MINOBS and MINDENOM cannot be negative.")
        require(self.screened >= 0, "The number of attributes screened out cannot be negative.")
        require(self.max_level is None or self.max_level >= 1, "MAXLEVEL must be at least 1.")
        require(all(node >= 1 for node in (*self.skip, *dict(self.force))), "Nodes are numbered from 1.")
        require_probability("CUTOFF", self.cutoff)
        require_probability("PRUNE", self.prune)
        if self.loo not in ("off", "report", "stable"):
            require(not isinstance(self.loo, str), "LOO is off, report, stable or a probability.")
            require_probability("LOO", self.loo_limit)

    @property
    def loo_limit(self) -> float | None:
        return None if isinstance(self.loo, str) else self.loo


def require(holds: bool, rule: str) -> None:
    if not holds:
        raise UserError(rule)


def require_probability(name: str, value: float | None) -> None:
    require(value is None or 0 < value <= 1, f"{name} must be a probability above 0 and at most 1, such as .05.")
