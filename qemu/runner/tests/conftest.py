# SPDX-License-Identifier: GPL-2.0
import json
import subprocess
import sys
from pathlib import Path

import pytest

QEMU = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(QEMU), str(Path(__file__).parent)]


@pytest.fixture
def rxe_fi(tmp_path):
    def run(*args, **options):
        options.setdefault("cwd", tmp_path)
        return subprocess.run([QEMU / "rxe-fi", *map(str, args)], capture_output=True, text=True,
                              **options)
    return run


@pytest.fixture
def run_json(rxe_fi):
    def run(*args, **options):
        done = rxe_fi("run", *args, "--json", **options)
        assert done.stdout, done.stderr
        result = json.loads(done.stdout)
        return dict(result, status=done.returncode, text=Path(result["log"]).read_text())
    return run


@pytest.fixture(params=["debian-6.12", "debian-6.1", "debian-7.3"])
def kernel(request):
    return request.param


@pytest.fixture
def without_apt(tmp_path):
    """Makes a PATH as another distribution has it, less the programs that are named."""
    def make(*absent):
        folder = tmp_path / "bin"
        folder.mkdir()
        for program in Path("/usr/bin").iterdir():
            if not program.name.startswith(("apt", "dpkg", "rpm", *absent)):
                (folder / program.name).symlink_to(program)
        return str(folder)
    return make
