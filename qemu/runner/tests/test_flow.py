# SPDX-License-Identifier: GPL-2.0
"""The lines that we work out from a program's counters are those that gcov does."""

import json
import re
import subprocess

import pytest

from runner.coverage.code import Code

pytestmark = pytest.mark.usefixtures("own_cache")

SUBJECT = """
#include <other.h>

static int half(int n)
{
    if (n % 2)
        return -1;
    return n / 2;
}

int subject(int n)
{
    int sum = 0;

    while (n > 3 && (n = half(n)) > 0)
        sum += n;
    switch (n) {
    case 1:
        sum++;
    case 2:
        if (sum > 5 || sum == 1)
            goto out;
        break;
    default:
        for (; n < 0; n++)
            sum--;
    }
    sum = tripled(sum);
out:
    return sum;
}
"""
MAIN = """
#include <stdio.h>
#include <stdlib.h>
int subject(int n);
int main(int argc, char **argv)
{
    subject(atoi(argv[1]));
    fwrite((void *)atol(argv[2]), 1, atol(argv[3]), stdout);
}
"""


@pytest.mark.parametrize("number", [0, 1, 2, 6, 7, 16])
def test_the_same_lines_ran_as_by_gcov(tmp_path, tmp_path_factory, number):
    headers = tmp_path_factory.mktemp("headers")
    (headers / "other.h").write_text("static int tripled(int n) { return n ? 3 * n : 0; }\n")

    def run(*words):
        return subprocess.run(list(map(str, words)), cwd=tmp_path, check=True,
                              capture_output=True).stdout

    for name, text in ("subject.c", SUBJECT), ("main.c", MAIN), ("built-in", str(tmp_path)):
        (tmp_path / name).write_text(text)
    run("gcc", "--coverage", "-I", headers, "-c", "subject.c")
    run("gcc", "-no-pie", "subject.o", "main.c", "-lgcov", "-o", "program")
    spans = [(int(start, 16), int(start, 16) + int(size, 16)) for start, size in
             re.findall(r"(\w+) (\w+) b __gcov0\.", run("nm", "-S", "program").decode())]
    counters = run("./program", number, min(spans)[0], max(spans)[1] - min(spans)[0])

    code = Code((("program", tmp_path / "program"),))
    files = json.loads(run("gcov", "--json-format", "--stdout", "subject.c"))["files"]
    theirs = next(file["lines"] for file in files if file["file"] == "subject.c")
    assert set(code.blocks) == {("subject.c", row["line_number"]) for row in theirs}
    # The second is from a module that was loaded twice.
    for sent in counters, bytes(len(counters)) + counters:
        arcs = code.arcs_of({"counters program": sent})
        assert {line for line, blocks in code.blocks.items()
                if any(code.into[block] & arcs for block in blocks)} == {
            ("subject.c", row["line_number"]) for row in theirs if row["count"]}
