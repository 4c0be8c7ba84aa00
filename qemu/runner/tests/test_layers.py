"""The linter of the runner's layers."""

import runpy

import pytest

from runner import paths
from runner.spec import schema

violations = runpy.run_path(str(paths.ROOT / ".ci/layers.py"))["violations"]


@pytest.mark.parametrize("file, text, allowed", [
    ("vm/a.py", "from ..build import cache", True), ("vm/a.py", "from . import qmp", True),
    ("vm/a.py", "from .. import host", True), ("vm/a.py", "from ..run.rig import Rig", False),
    ("vm/kept/a.py", "def f():\n from ... import search", False),
    ("spec/a.py", "import runner.vm.qmp", False), ("a.py", "from .spec import rules", False),
    ("verdict/a.py", "from ..vm import qmp", False), ("other/a.py", "", False)])
def test_an_import_goes_only_downwards(tmp_path, file, text, allowed):
    path = tmp_path / "runner" / file
    path.parent.mkdir(parents=True)
    path.write_text(text)
    assert bool(list(violations(tmp_path / "runner"))) != allowed


def test_the_search_names_no_kind():
    code = "".join(path.read_text() for folder in ("search", "objectives")
                   for path in (paths.ROOT / "qemu/runner" / folder).rglob("*.py"))
    assert [name for name in schema.load().kinds if f'"{name}"' in code] == []
