import os
import shutil
import subprocess
import sys
from pathlib import Path

import gpucta_kernels

RUN = """
from gpucta_kernels.compiling import announcing_compilation
from gpucta_kernels.user import Box, entry
with announcing_compilation(lambda: print("compiling", end=" ")):
    print(entry(Box(10)))
"""


def test_the_cache_is_used_until_an_imported_helper_changes_or_moves(tmp_path):
    package = tmp_path / "gpucta_kernels"
    package.mkdir()
    for name in ("__init__.py", "compiling.py"):
        shutil.copy(Path(gpucta_kernels.__file__).with_name(name), package)
    imports = "from collections import namedtuple\nfrom gpucta_kernels.compiling import kernel, shared\n"

    def run(value, helper="helper"):
        entry = "@kernel\ndef entry(box): return box.value * f()"
        (package / "user.py").write_text(f"{imports}from gpucta_kernels.{helper} import Box, f\n{entry}")
        path = package / f"{helper}.py"
        path.write_text(f"{imports}Box = namedtuple('Box', 'value')\n@shared\ndef f(): return {value}")
        environment = {name: text for name, text in os.environ.items() if not name.startswith("NUMBA")}
        command = [sys.executable, "-B", "-c", RUN]
        printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()
        path.unlink()
        return printed

    assert [run(1), run(1), run(2), run(2, "moved")] == ["compiling 10", "10", "compiling 20", "compiling 20"]
