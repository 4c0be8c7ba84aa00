# SPDX-License-Identifier: GPL-2.0
"""Adds to the runner's package the sources that it builds guests from. See pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

DATA = ("Kbuild", "rxe_fi", "include", "configfs-schema", "selftests", "qemu/checker",
        "qemu/guest", "qemu/host", "qemu/kernel", "qemu/known-bugs", "qemu/packages.txt",
        "qemu/patches", "qemu/scenarios", "qemu/workloads")
# What a build in the checkout leaves among those.
PRODUCTS = shutil.ignore_patterns(".*", "*.o", "*.ko", "*.mod", "*.mod.c", "*.gcno", "__pycache__")


def copy_data(folder: Path) -> None:
    for source in map(Path, DATA):
        (folder / source).parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, folder / source, ignore=PRODUCTS)
        else:
            shutil.copy(source, folder / source)


class BuildWithData(build_py):
    def run(self) -> None:
        package = Path(self.build_lib, "rxe_fi")
        # Files left by an earlier build would be packed too.
        shutil.rmtree(package, ignore_errors=True)
        super().run()
        copy_data(package / "data")


class SourceWithData(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, files)
        copy_data(Path(base_dir))


RUNNER = Path("qemu/runner")
PACKAGES = [".".join(("rxe_fi", *init.parent.relative_to(RUNNER).parts))
            for init in RUNNER.rglob("__init__.py") if RUNNER / "tests" not in init.parents]

setup(cmdclass={"build_py": BuildWithData, "sdist": SourceWithData}, packages=PACKAGES,
      package_dir={"rxe_fi": str(RUNNER)}, package_data={"": ["*"]}, license="GPL-2.0-only")
