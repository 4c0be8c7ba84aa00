# SPDX-License-Identifier: GPL-2.0
"""A file of the checker or the agent uses only those that its header lists before it."""

import re

import pytest

from runner import paths


@pytest.mark.parametrize("header", ["checker/check.h", "guest/agent.h"])
def test_no_file_calls_one_that_comes_later(header):
    path = paths.ROOT / "qemu" / header
    _, *parts = re.split(r"^/\* (\w+\.c)\b.*", path.read_text(), flags=re.MULTILINE)
    files, declarations = parts[::2], parts[1::2]
    assert len(files) > 10
    for number, file in enumerate(files):
        later = set(re.findall(r"^(?!static|#)\w[\w ]*[ *](\w+)\(",
                               "".join(declarations[number + 1:]), re.MULTILINE))
        used = set(re.findall(r"(\w+)\(", path.with_name(file).read_text()))
        assert not used & later - {"__printf"}, file
