# SPDX-License-Identifier: GPL-2.0
"""The checker finds each allocator's flags, whichever awk the host has."""

import subprocess

import pytest

from runner import paths


@pytest.mark.parametrize("awk", ["mawk", "gawk", "busybox awk"])
def test_the_argument_with_the_flags_is_found(tmp_path, awk):
    (tmp_path / "all").write_text("/* a.h:1:NC */ extern void *get (struct cache *, gfp_t, int);\n"
                                  "/* a.h:2:NC */ extern void *other (size_t);\n")
    (tmp_path / "wrappers").write_text("WRAP(a, b, get);\nWRAP(a, b, other);\n")
    said = subprocess.check_output([*awk.split(), "-f", paths.ROOT / "qemu/checker/gfp.awk", "all",
                                    "wrappers"], cwd=tmp_path, text=True)
    assert said == "#define GFP_OF_get 2\n#define GFP_OF_other 0\n"
