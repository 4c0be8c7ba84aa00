# SPDX-License-Identifier: GPL-2.0
"""What the gate says of a line that never ran."""

import subprocess

import pytest

from runner.build import flow
from runner.change import reasons
from runner.coverage.code import Code, union
from runner.coverage.statements import Statements

TEXT = """#define IS_ENABLED(option) 0
struct device { struct { int max_srq; } attrs; };
int step(int);

int subject(struct device *device, int size)
{
    int err = step(1);

    if (err)
        return step(2);
    if (device->attrs.max_srq)
        step(3);
    if (size > 4096)
        step(4);
    if (IS_ENABLED(CONFIG_MORE))
        step(5);
#ifdef CONFIG_OTHER
    step(6);
#endif
    return step(7);
}

int callback(void)
{
    return step(8);
}
"""


@pytest.fixture
def reason(tmp_path, own_cache):
    """All has run but the bodies of the conditions, and the callback."""
    (tmp_path / "a.c").write_text(TEXT)
    (tmp_path / "built-in").write_text(str(tmp_path))
    subprocess.run(["gcc", "-O1", "--coverage", "-c", "a.c"], cwd=tmp_path, check=True)
    statements = Statements(Code((("a", tmp_path / "a.o"),)), {})

    def at(number):
        return statements.at(("a.c", TEXT[:TEXT.index(f"step({number})")].count("\n") + 1))

    missed = union(statements.arcs_of(at(number)) for number in (2, 3, 4))
    covered = sum(1 << bit for bit, (function, arc) in enumerate(statements.code.arcs)
                  if function.name == "subject" and (arc.is_real or arc.source == flow.ENTRY))
    return lambda number: (reasons.unreached(statements, at(number), covered & ~missed)
                           if number not in (5, 6) else reasons.left_out(statements, at(number)))


@pytest.mark.parametrize("number, said, takes", [
    (2, '"if (err)" at a.c:9 never held', "fault"),
    (3, '"if (device->attrs.max_srq)" at a.c:11 never held', "capability"),
    (4, '"if (size > 4096)" at a.c:13 never held', "workload"),
    (5, "it depends on CONFIG_MORE", "kernel option"),
    (6, '"#ifdef CONFIG_OTHER" is off', "kernel option"),
    (8, "nothing that ran leads to callback()", "workload")])
def test_it_names_the_condition_and_what_that_takes(reason, number, said, takes):
    assert str(reason(number)).endswith(f"{said}; that takes a {takes}")
