"""Run the checks with NUMBA_ENABLE_CUDASIM=1, which must be set before numba is imported.

Writes both devices' results, and the arguments of every launch, to the file named.
"""

import pickle
import sys
from pathlib import Path

from gpucta_kernels.cuda import device


def main(output):
    launches, launch = [], device.launch

    def recording(kernel, threads, *arguments):
        launches.append((kernel.fn.__module__, kernel.fn.__name__, arguments))
        launch(kernel, threads, *arguments)

    device.launch = recording
    from tests.cuda.checks import CHECKS

    results = {name: (check(1)("cpu"), check(1)("cuda")) for name, check in CHECKS.items()}
    Path(output).write_bytes(pickle.dumps((results, launches)))


if __name__ == "__main__":
    main(sys.argv[1])
