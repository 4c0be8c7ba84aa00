"""QEMU from another release of Debian, unpacked into the cache."""

import os
import tempfile
from pathlib import Path

from runner.build import apt, cache

# A major version, and the suite that has it.
SUITES = {7: "bookworm", 10: "trixie", 11: "trixie-backports"}


def environment(major):
    """In which that QEMU is the first on the path."""
    suite = SUITES[major]

    def make(folder):
        with tempfile.TemporaryDirectory() as scratch:
            release = apt.Release(suite.partition("-")[0], Path(scratch))
            pin = ["-t", suite] if "-" in suite else []
            apt.unpack_programs(release.packages(*pin, "qemu-system-x86", with_dependencies=True),
                                folder)
        (folder / "only").mkdir()
        script = folder / "only/qemu-system-x86_64"
        script.write_text(
            f"#!/bin/sh\nexport QEMU_MODULE_DIR={folder}/usr/lib/x86_64-linux-gnu/qemu\n"
            f"exec {folder}/usr/bin/qemu-system-x86_64 -L {folder}/usr/share/seabios "
            f'-L {folder}/usr/share/qemu "$@"\n')
        script.chmod(0o755)

    folder = cache.entry("qemu", [str(cache.root()), suite], f"fetching QEMU {major}", make)
    return dict(os.environ, PATH=f"{folder / 'only'}:{os.environ['PATH']}")
