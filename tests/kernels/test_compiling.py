import os
import shutil
import subprocess
import sys
from pathlib import Path

import gpucta_kernels

RUN = """
from gpucta_kernels.compiling import announcing_compilation
from gpucta_kernels.user import entry
with announcing_compilation(lambda: print("compiling", end=" ")):
    print(entry())
"""


def test_the_cache_is_used_until_an_imported_helper_changes(tmp_path):
    package = tmp_path / "gpucta_kernels"
    package.mkdir()
    for name in ("__init__.py", "compiling.py"):
        shutil.copy(Path(gpucta_kernels.__file__).with_name(name), package)
    imports = "from gpucta_kernels.compiling import kernel, shared\n"
    (package / "user.py").write_text(f"{imports}from gpucta_kernels.helper import f\n@kernel\ndef entry(): return f()")

    def run(value):
        (package / "helper.py").write_text(f"{imports}@shared\ndef f(): return {value}")
        environment = {name: text for name, text in os.environ.items() if not name.startswith("NUMBA")}
        command = [sys.executable, "-B", "-c", RUN]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert [run(1), run(1), run(2)] == ["compiling 1", "1", "compiling 2"]
