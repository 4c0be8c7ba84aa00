# SPDX-License-Identifier: GPL-2.0
"""What we say has run in optimised code is what ran in the same code without that."""

import json
import re
import subprocess

import pytest
from test_flow import MAIN

from runner.change.spots import next_to
from runner.coverage.code import Code
from runner.coverage.distance import AIMED, BELOW, Distance, barriers
from runner.coverage.lines import Lines
from runner.coverage.statements import Statements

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

volatile int busy[3] = { 0, 1, 0 }, spare;

static void clear(void)
{
    for (int i = 0; i < 3 + spare; i++) {
        if (!busy[i] || spare == 50)
            continue;
        undo(9);
    }
}

int subject(int n)
{
    int err = step(n, 1);
    int i;

    clear();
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
def built(tmp_path_factory, own_cache):
    """For each fault: the optimised program's arcs, and the lines that ran in the plain one."""
    def run(*words):
        return subprocess.run(list(map(str, words)), cwd=folder, check=True,
                              capture_output=True).stdout

    counters, lines = {}, {}
    for level in "-O0", "-O2":
        folder = tmp_path_factory.mktemp("statements")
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
    statements = Statements(Code((("program", folder / "program"),)), {})
    arcs = {fault: statements.code.arcs_of({"counters program": data})
            for fault, data in counters.items()}
    statements.normal = arcs[0]
    return statements, arcs, lines


def at(statements, text):
    number = next(n for n, line in enumerate(SUBJECT.split("\n"), 1) if line.strip() == text)
    return statements.at(("subject.c", number))


@pytest.mark.parametrize("fault", FAULTS)
def test_the_same_statements_ran(built, fault):
    statements, arcs, lines = built
    ours = {number: bool(statements.arcs_of(statement) & arcs[fault]) for number in lines[fault]
            if (statement := statements.at(("subject.c", number)))}
    assert len(ours) > 25
    assert ours == {number: lines[fault][number] for number in ours}


@pytest.mark.parametrize("after, depth, wanted", [
    ("return err;", 1, "if (step(n, 2)) {"), ("undo(4);", 3, "err = -4;"),
    ("undo(5);", 2, "undo(5);"), ("undo(5);", 1, "err = -7;"),
    ("goto undo_three;", 2, "if (odd(i) && step(n, 4)) {"), ("undo(3);", 1, "undo(3);"),
    ("undo_three:", 1, "undo(3);")])
def test_added_code_runs_with_a_statement_of_its_own_block(built, after, depth, wanted):
    statements, _, _ = built
    found = next_to(statements.functions["subject"], at(statements, after).last + 1, depth)
    assert found is at(statements, wanted)


def test_what_the_preprocessor_leaves_out_never_runs(built):
    statements, _, _ = built
    assert statements.arcs_of(at(statements, "err = -7;")) == 0


@pytest.mark.parametrize("goal, faults, condition", [
    ("goto out;", [0], "if (step(n, 2)) {"),
    ("undo(4);", [0], "if (odd(i) && step(n, 4)) {"),
    ("return -6;", [0], "if (n >= 5) {"),
    ("return -6;", [0, 5], "if (step(n, 6))"),
])
def test_the_way_to_a_statement_is_barred_by_the_nearest_branch(built, goal, faults, condition):
    statements, arcs, _ = built
    covered = arcs[faults[0]] | arcs[faults[-1]]
    nearest = next(barriers(statements, at(statements, goal), covered))
    assert nearest.condition is at(statements, condition)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_sweep_credits_no_error_body_to_another_case_and_counts_no_declaration(built, fault):
    statements, arcs, lines = built
    ours = Lines(statements)
    assert ("subject.c", at(statements, "int i;").first) not in ours.all.lines
    ran = {number for _, number in ours.reached(arcs[fault]).lines}
    assert len(ran) > 2 and all(lines[fault].get(number, True) for number in ran)
    assert (at(statements, "goto out;").first in ran) == (fault == 2)


def test_a_fault_is_nearer_the_nearer_its_stack_is_to_what_bars_the_way(built):
    statements, _, _ = built
    distance = Distance(statements, [at(statements, "return -6;")], [])
    assert [distance.of(stack) for stack in (["rare", "subject"], [], ["choose"])] == [
        AIMED, BELOW, BELOW + 2 - ("subject" in statements.hosts("rare"))]
    assert Distance(statements, [], [at(statements, "if (err)")]).of(["choose", "subject"]) == AIMED
