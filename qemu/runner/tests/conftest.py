# SPDX-License-Identifier: GPL-2.0
import json
import subprocess
import sys
from pathlib import Path

import pytest

QEMU = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(QEMU), str(Path(__file__).parent)]

GUEST_TESTS = Path(__file__).parent / "guest"
KERNELS = ["debian-6.12", "debian-6.1", "debian-7.3"]
# Any test may be the one that fills the cache, which for a debug kernel means building it.
MINUTES = {"soak": 240, "debug": 60, None: 20}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        marks = {mark.name for mark in item.iter_markers()}
        if hasattr(item, "callspec") and item.callspec.params.get("kernel") in KERNELS[1:]:
            marks.discard("quick")
        if item.path.is_relative_to(GUEST_TESTS) and not marks & {"quick", "debug", "soak"}:
            item.add_marker("slow")
        minutes = next(limit for mark, limit in MINUTES.items() if mark in marks or not mark)
        item.add_marker(pytest.mark.timeout(60 * minutes))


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


@pytest.fixture(params=KERNELS)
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


@pytest.fixture(scope="module")
def own_cache(tmp_path_factory):
    """For tests that build small programs, of which the user's cache has no use."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RXE_FI_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
