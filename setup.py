# SPDX-License-Identifier: GPL-2.0
"""Adds to the runner's package the sources that it builds guests from. See pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

DATA = ("Kbuild", "rxe_fi", "include", "configfs-schema", "selftests", "qemu/checker",
        "qemu/guest", "qemu/host", "qemu/kernel", "qemu/known*", "qemu/packages.txt",
        "qemu/patches", "qemu/scenarios", "qemu/workloads", "Documentation/known-bugs")
# What a build in the checkout leaves among those.
PRODUCTS = shutil.ignore_patterns(".*", "*.o", "*.ko", "*.mod", "*.mod.c", "*.gcno", "__pycache__")


class BuildWithData(build_py):
    def run(self) -> None:
        package = Path(self.build_lib, "rxe_fi")
        # Files left by an earlier build would be packed too.
        shutil.rmtree(package, ignore_errors=True)
        super().run()
        for source in (path for pattern in DATA for path in Path().glob(pattern)):
            target = package / "data" / source
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, ignore=PRODUCTS)
            else:
                shutil.copy(source, target)


RUNNER = Path("qemu/runner")
PACKAGES = [".".join(("rxe_fi", *init.parent.relative_to(RUNNER).parts))
            for init in RUNNER.rglob("__init__.py") if RUNNER / "tests" not in init.parents]

setup(cmdclass={"build_py": BuildWithData}, packages=PACKAGES, package_dir={"rxe_fi": str(RUNNER)},
      package_data={"": ["*"]})
