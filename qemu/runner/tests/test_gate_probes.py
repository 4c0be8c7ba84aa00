# SPDX-License-Identifier: GPL-2.0
"""What the gate says has run in optimised code is what ran in the same code without that."""

import json
import re
import subprocess

import pytest
from test_flow import MAIN

from runner.gate.spots import next_to
from runner.gate.probes import Probes
from runner.sweep.code import Code

SUBJECT = """
int step(int n, int which);
void undo(int which);

static inline int odd(int n)
{
    return n & 1;
}

static int rare(int n)
{
    if (step(n, 6))
        return -6;
    undo(6);
    return 0;
}

static void choose(int n)
{
    switch (n) {
    case 0:
        undo(7);
        break;
    case 1:
        undo(8);
        break;
    case 2:
        break;
    case 3:
        step(0, 7);
        break;
    default:
        step(0, 8);
    }
}

int subject(int n)
{
    int err = step(n, 1), i;

    choose(n);
    if (err)
        return err;
    if (step(n, 2)) {
        err = -2;
        goto out;
    }
    undo(0);
    if (n < 100 && step(n, 0) == 0 && step(n, 3))
        goto undo_two;
    undo(0);
    for (i = 0; i < 3; i++) {
        if (odd(i) && step(n, 4)) {
            undo(4);
            err = -4;
            goto undo_three;
        }
    }
    if (n >= 5) {
        err = rare(n);
        if (err)
            goto undo_three;
    } else {
        undo(5);
    }
#ifdef NOT_SO
    err = -7;
#endif
    return 0;

undo_three:
    undo(3);
undo_two:
    undo(2);
out:
    return err;
}
"""
HELPERS = "int step(int n, int which) { return n && n == which; }\nvoid undo(int which) {}\n"
FAULTS = range(7)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """For each fault: the optimised program's arcs, and the lines that ran in the plain one."""
    def run(*words):
        return subprocess.run(list(map(str, words)), cwd=folder, check=True,
                              capture_output=True).stdout

    counters, lines = {}, {}
    for level in "-O0", "-O2":
        folder = tmp_path_factory.mktemp("probes")
        for name, text in ("subject.c", SUBJECT), ("main.c", MAIN + HELPERS), ("built-in", folder):
            (folder / name).write_text(str(text))
        run("gcc", level, "--coverage", "-c", "subject.c")
        run("gcc", "-no-pie", "subject.o", "main.c", "-lgcov", "-o", "program")
        spans = [(int(start, 16), int(start, 16) + int(size, 16)) for start, size in
                 re.findall(r"(\w+) (\w+) b __gcov0\.", run("nm", "-S", "program").decode())]
        for fault in FAULTS:
            (folder / "subject.gcda").unlink(missing_ok=True)
            counters[fault] = run("./program", fault, min(spans)[0], max(spans)[1] - min(spans)[0])
            rows = json.loads(run("gcov", "--json-format", "--stdout", "subject.c"))["files"][0]
            lines.setdefault(fault, {row["line_number"]: row["count"] > 0 for row in rows["lines"]})
    probes = Probes(Code({"program": folder / "program"}))
    arcs = {fault: probes.measure({"counters program": data}) for fault, data in counters.items()}
    probes.normal = arcs[0]
    return probes, arcs, lines


def at(probes, text):
    number = next(n for n, line in enumerate(SUBJECT.split("\n"), 1) if line.strip() == text)
    return probes.at(("subject.c", number))


@pytest.mark.parametrize("fault", FAULTS)
def test_the_same_statements_ran(built, fault):
    probes, arcs, lines = built
    ours = {number: bool(probes.of(statement) & arcs[fault]) for number in lines[fault]
            if (statement := probes.at(("subject.c", number)))}
    assert len(ours) > 25
    assert ours == {number: lines[fault][number] for number in ours}


@pytest.mark.parametrize("after, depth, wanted", [
    ("return err;", 1, "if (step(n, 2)) {"), ("undo(4);", 3, "err = -4;"),
    ("undo(5);", 2, "undo(5);"), ("undo(5);", 1, "err = -7;"),
    ("goto undo_three;", 2, "if (odd(i) && step(n, 4)) {"), ("undo(3);", 1, "undo(3);"),
    ("undo_three:", 1, "undo(3);")])
def test_added_code_runs_with_a_statement_of_its_own_block(built, after, depth, wanted):
    probes, _, _ = built
    found = next_to(probes.functions["subject"], at(probes, after).last + 1, depth)
    assert found is at(probes, wanted)


def test_what_the_preprocessor_leaves_out_never_runs(built):
    probes, _, _ = built
    assert probes.of(at(probes, "err = -7;")) == 0


@pytest.mark.parametrize("goal, faults, condition", [
    ("goto out;", [0], "if (step(n, 2)) {"),
    ("undo(4);", [0], "if (odd(i) && step(n, 4)) {"),
    ("return -6;", [0], "if (n >= 5) {"),
    ("return -6;", [0, 5], "if (step(n, 6))"),
])
def test_the_way_to_a_statement_is_barred_by_the_nearest_branch(built, goal, faults, condition):
    probes, arcs, _ = built
    covered = arcs[faults[0]] | arcs[faults[-1]]
    assert next(probes.frontiers(at(probes, goal), covered)).condition is at(probes, condition)
