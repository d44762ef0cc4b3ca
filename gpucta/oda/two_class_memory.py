"""What is known about each two-class trial, so that none is run twice."""

import numpy as np

from gpucta_kernels.arrays import Array, Ints, Keys

# Everything here can be worked out again, so past this many trials it is forgotten.
_MOST_TRIALS = 1_000_000


class TrialMemory:
    """A row for each fingerprint: its hits at each look so far, or its exact p."""

    def __init__(self, looks: int) -> None:
        self._rows: dict[int, int] = {}
        self._blank = np.zeros(1, [("hits", np.int32, (looks,)), ("looks", np.int8), ("p", float), ("final", bool)])
        self.table = np.repeat(self._blank, 256)

    def rows(self, keys: Keys) -> Ints:
        """Row numbers from an earlier call no longer hold."""
        if len(self._rows) > _MOST_TRIALS:
            self._rows, self.table = {}, np.repeat(self._blank, 256)
        known = self._rows
        rows = np.array([known.setdefault(key, len(known)) for key in keys.tolist()], np.int64)
        if len(known) > len(self.table):
            self.table = np.concatenate([self.table, np.repeat(self._blank, len(known))])
        return rows

    def state(self) -> dict[str, Array]:
        return {"keys": np.fromiter(self._rows, np.uint64, len(self._rows)), "trials": self.table[: len(self._rows)]}

    def restore(self, state: dict[str, Array]) -> None:
        rows = self.rows(state["keys"])
        self.table[rows] = state["trials"]
