"""The array types that kernels exchange."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Codes = NDArray[np.int32]
Words = NDArray[np.uint32]
Keys = NDArray[np.uint64]
Flags = NDArray[np.bool_]

# A fixed-width integer. It is a machine word in compiled code and a NumPy scalar in plain Python.
Word = Any
