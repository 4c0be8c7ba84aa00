# SPDX-License-Identifier: GPL-2.0
"""What has to run for a change, from two builds of a small program by the host's compiler."""

import subprocess
from types import SimpleNamespace

import pytest

from runner.change import lines, spots
from runner.change.edits import NEW, OLD, Change
from runner.coverage.code import Code
from runner.coverage.parser import Source
from runner.coverage.statements import Statements

pytestmark = pytest.mark.usefixtures("own_cache")

FILES = {"net/a.h": r"""#ifndef A_H
#define A_H
#define LEVEL 3
#define complain(text) say(LEVEL, text, __LINE__, __func__)
#define FOR_OTHERS 1
#ifdef CONFIG_OFF
#define SPARE 1
#endif
enum { RETRIES = 5 };
struct thing {
    int state;
    int count;
};
void say(int level, const char *text, int line, const char *function);
int step(int n);
#endif
""", "net/a.c": r"""#include "a.h"
static int limits[] = { 10, 20 };

static int timeout(void)
{
    return 7;
}

int open_it(struct thing *thing)
{
    if (step(RETRIES)) {
        complain("no step");
        return -1;
    }
#ifdef CONFIG_OFF
    step(9);
#endif
    return step(timeout());
}

int count_it(struct thing *thing)
{
    /* All of them */
    int total = thing->count;

    return step(total);
}

int keep_it(int n)
{
    short kept;

    kept = n;
    return step(kept);
}

int limit_it(int n)
{
    return step(limits[n]++);
}

void loop_it(int n)
{
    say(0, "looping", 0, 0);
    while (step(n--))
        ;
}

void say_it(void)
{
    say(0, "said", 0, 0);
}

static int start_it(void)
{
    return step(sizeof(struct thing) > 64);
}
int init_module(void) __attribute__((alias("start_it")));
""", "net/other.c": "int other = FOR_OTHERS;\n"}


def build(folder, files, flags):
    for name, text in {**files, "built-in": str(folder)}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    subprocess.run(["gcc", "-O2", "-fno-pic", "-fno-ipa-ra", "--coverage", "-c", "net/a.c", "-o",
                    "net/a.o", *flags], cwd=folder, check=True)
    return SimpleNamespace(statements=Statements(Code((("a", folder / "net/a.o"),)), {}), rig=None,
                           headers=[Source("net/a.h", files["net/a.h"])])


# As in Linux 7.3's modules, where strings are among the other constants, and loops are aligned.
@pytest.fixture(params=[[], ["-fno-merge-constants", "-falign-loops=32"]], ids=["plain", "7.3"])
def unrun(tmp_path, monkeypatch, request):
    """The text and the reason of each line that has to run. No case has run."""
    def after(*edits):
        new = dict(FILES)
        for file, before, now in edits:
            assert before in new.get(file, "")
            new[file] = new.get(file, "").replace(before, now)
        texts = FILES, new
        sides = [build(tmp_path / str(side), texts[side], request.param) for side in (OLD, NEW)]
        change = Change(SimpleNamespace(source=lambda: tmp_path / "0"), list(new),
                        [files.get for files in texts])
        monkeypatch.setattr(spots.Spots, "_modules", lambda _: [
            (tmp_path / "0/net/a.o", tmp_path / "1/net/a.o")])
        monkeypatch.setattr(spots, "_drivers_own", lambda _: set())
        pair = SimpleNamespace(sides=sides, change=change, twins=[],
                               spots=spots.Spots(change, sides),
                               reads=lambda file: file.startswith("net/a."))
        return {texts[not line.removed][line.file].split("\n")[line.line - 1].strip(): line.why
                for line in lines.of(change, [pair])}
    return after


@pytest.mark.parametrize("edits", [
    [("net/a.c", "open_it", "open_this")], [("net/a.c", "total", "sum")],
    [("net/a.c", "limits", "bounds")], [("net/a.c", "timeout", "patience")],
    [("net/a.c", "thing->count", "thing->number"), ("net/a.h", "int count", "int number")],
    [("net/a.c", '#include "a.h"\n', '/*\n * A thing\n */\n#include "a.h"\n')],
    [("net/a.h", "LEVEL 3", "LEVEL (2 + 1)")], [("Documentation/a.rst", "", "Words\n")]])
def test_nothing_has_to_run_where_the_code_is_the_same(unrun, edits):
    assert unrun(*edits) == {}


@pytest.mark.parametrize("edit, wanted", [
    (("net/a.c", "return -1", "return -2"), ["return -2;"]),
    (("net/a.c", '"no step"', '"no steps"'), ['complain("no steps");']),
    (("net/a.c", '        complain("no step");\n', ""), ['complain("no step");']),
    (("net/a.h", "LEVEL 3", "LEVEL 4"), ['complain("no step");']),
    (("net/a.h", "RETRIES = 5", "RETRIES = 6"), ["if (step(RETRIES)) {"]),
    (("net/a.c", "10, 20", "10, 21"), ["return step(limits[n]++);"]),
    (("net/a.h", "    int state;\n", "    int state;\n    long spare;\n"),
     ["int count_it(struct thing *thing)"])])
def test_the_code_that_differs_has_to_run(unrun, edit, wanted):
    assert list(unrun(edit)) == wanted


def test_a_helper_that_leaves_no_trace_alters_its_caller(unrun):
    assert {"return 8;", "int open_it(struct thing *thing)"} & set(
        unrun(("net/a.c", "return 7", "return 8")))


def test_a_rename_beside_an_edit_leaves_only_the_edit(unrun):
    assert list(unrun(("net/a.c", "open_it", "open_this"), ("net/a.c", "n]++", "n]--"))) == [
        "return step(limits[n]--);"]


@pytest.mark.parametrize("edit, why", [
    (("net/a.c", "step(9)", "step(8)"), "the compiler left no code for it"),
    (("net/a.h", "SPARE 1", "SPARE 2"), "it is under an #if"),
    (("net/a.h", "OTHERS 1", "OTHERS 2"), "no workload builds its users in other.c"),
    (("net/other.c", "FOR_OTHERS", "2"), "no workload builds it"),
    (("scripts/tool.sh", "", "false\n"), "no workload builds it")])
def test_what_is_not_built_is_named(unrun, edit, why):
    assert [text[:len(why)] for text in unrun(edit).values()] == [why]


def test_a_declaration_is_no_line_but_the_code_that_it_alters_has_to_run(unrun):
    assert list(unrun(("net/a.c", "    short kept;", "    char kept;"))) == ["int keep_it(int n)"]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_function_that_has_only_moved_need_not_run(unrun, count):
    more = "step(n); " * count
    assert set(unrun(("net/a.c", "kept = n;", f"{more}kept = n;"), ("net/a.c", "said", "told"),
                     ("net/a.h", "#define LEVEL", "#define MORE 1\n#define LEVEL"))) == {
        f"{more}kept = n;", 'say(0, "told", 0, 0);'}


def test_a_modules_init_function_is_known_by_its_own_name(unrun):
    assert list(unrun(("net/a.h", "int count;", "int count;\n    char room[64];"))) == [
        "static int start_it(void)"]
