# SPDX-License-Identifier: GPL-2.0
"""Reading C into statements, and a change into lines."""

import subprocess
from types import SimpleNamespace

import pytest
from hypothesis import given, settings, strategies as st

from runner.build import kernel as kernels
from runner.errors import UserError
from runner.change import edits as change
from runner.change.edits import NEW, OLD, Edit
from runner.change.series import Commits
from runner.coverage.parser import Source

TEXT = r"""
#define BRACE {
static const struct ops ops = { .open = open_it };

static int __must_check open_it(struct thing *t,
                                int flags) /* not_this(void) { */
{
    list_for_each_entry(x, &t->list, entry)
        if (x->name[0] == '}')
            goto out;
        else
            say("; }");
    switch (flags) {
    case A:
        break;
    }
out:
    return close_it(t,
                    // why
                    flags);
}
"""


def test_statements_have_their_lines_and_their_place():
    source = Source("a.c", TEXT)
    assert [(item.first, item.last, item.kind, item.tokens[0], item.parent and item.parent.first)
            for function in source.functions for item in function.walk()] == [
        (5, 6, "function", "static", None), (8, 8, "head", "list_for_each_entry", 5),
        (9, 9, "head", "if", 8), (10, 10, "plain", "goto", 9), (11, 11, "head", "else", 8),
        (12, 12, "plain", "say", 11), (13, 13, "head", "switch", 5), (14, 14, "label", "case", 13),
        (15, 15, "plain", "break", 13), (17, 17, "label", "out", 5), (18, 20, "plain", "return", 5)]
    assert (source.at(20).function, source.at(20).calls) == ("open_it", ["close_it"])
    assert [source.at(number) for number in (3, 7, 19)] == [None] * 3


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"{}();:\n\"", "if", "else", "do", "case", " f", "/*", "#if"])))
def test_any_text_can_be_read(parts):
    text = "int f(void) {" + " ".join(parts)
    function = Source("a.c", text).functions[0]
    assert all(1 <= item.first <= item.last <= text.count("\n") + 1 for item in function.walk())


@settings(derandomize=True, deadline=None)
@given(*[st.lists(st.sampled_from("abcd"), max_size=12)] * 2)
def test_an_unchanged_line_is_found_on_the_other_side(old, new):
    edit = Edit("a.c", tuple("".join(f"{line}\n" for line in lines) for lines in (old, new)))
    for side, lines, others in (OLD, old, new), (NEW, new, old):
        for number, line in enumerate(lines, 1):
            if not any(number in hunk[side] for hunk in edit.hunks):
                [other] = edit.across(side, number)
                assert others[other - 1] == line and edit.across(1 - side, other) == [number]


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """Its files are one commit ahead of `new`, and have an edit on top."""
    subprocess.run(["sh", "-ec", """
        commit() { git add .; git -c user.name=test -c user.email=test@localhost commit -qm $1
                   git tag $1; }
        git init -q; mkdir net; echo 1 >net/a.c; echo 1 >net/b.c; echo 1 >net/gone.c; commit old
        echo 2 >net/a.c; rm net/gone.c; commit new
        echo 3 >net/b.c; commit later; echo 4 >net/a.c"""], cwd=tmp_path, check=True)
    monkeypatch.setattr(kernels, "source_of", lambda path: path)
    return SimpleNamespace(source=lambda: tmp_path, is_users=True, name=str(tmp_path))


def of_commits(tree, commits):
    series = Commits(tree.source(), commits, [])
    return series.change(tree, 0, len(series.commits))


@pytest.mark.parametrize("commits, sides", [
    ("old..new", [("1", "1", "1"), ("2", "1", None)]),
    ("new...", [("2", "1", None), ("2", "3", None)]),
    ("later", [("2", "3", None), ("4", "3", None)]),
])
def test_each_side_is_made_from_the_files_in_the_tree(tree, tmp_path, commits, sides):
    made = of_commits(tree, commits)
    for side, wanted in enumerate(sides):
        copy = tmp_path / f"copy{side}"
        subprocess.run(["sh", "-ec", f"mkdir {copy}; cp -r net {copy}"], cwd=tmp_path, check=True)
        for patch in made.patches_for(side, lambda _: True, ["."], copy / "patch"):
            subprocess.run(["patch", "-sp1", "-i", patch], cwd=copy, check=True)
        paths = [copy / "net" / name for name in ("a.c", "b.c", "gone.c")]
        assert tuple(path.read_text()[0] if path.exists() else None for path in paths) == wanted


def test_a_file_beyond_the_ulp_is_patched_on_both_sides(tree, tmp_path):
    made = of_commits(tree, "later")
    for sources, sides in (["net"], [OLD]), (["fs"], [OLD, NEW]):
        assert [side for side in (OLD, NEW) if made.patches_for(
            side, lambda _: True, sources, tmp_path / "patch")] == sides


@pytest.mark.parametrize("commits, said", [("old..nowhere", "names no commits"),
                                           ("--output=x..new", "names no commits"),
                                           ("new..new", "the change is empty")])
def test_commits_that_make_no_change_are_refused(tree, commits, said):
    with pytest.raises(UserError, match=said):
        of_commits(tree, commits)


def test_a_range_is_the_commits_that_git_log_lists(tree, tmp_path):
    subprocess.run(["sh", "-ec", """
        git checkout -qf -b upstream new; echo 5 >net/a.c
        git -c user.name=test -c user.email=test@localhost commit -qam upstream
        git checkout -q later"""], cwd=tmp_path, check=True)
    assert list(of_commits(tree, "upstream..later").edits) == ["net/b.c"]
    series = Commits(tmp_path, "upstream..later", [])
    assert "net/a.c" not in series.mail(*series.commits)
    assert series.description.split() == ["later"]


def test_any_run_of_commits_is_a_change(tree, tmp_path):
    series = Commits(tmp_path, "old", [])
    assert [one.subject for one in series.commits] == ["new", "later", "what is not committed"]
    assert [list(series.change(tree, start, start + 1).edits) for start in range(3)] == [
        ["net/a.c", "net/gone.c"], ["net/b.c"], ["net/a.c"]]
    assert series.change(tree, 2, 3).edits["net/a.c"].texts == ("2\n", "4\n")


FUNCTION = "int {}(void)\n{{\n\tone();\n\t{}();\n\tthree();\n}}\n"


def change_of(old, new):
    return change.Change(None, list({**old, **new}), [old.get, new.get])


@pytest.mark.parametrize("new, renames", [
    ({"a.c": FUNCTION.format("g", "two")}, {"g": "f"}),
    ({"a.c": FUNCTION.format("g", "other")}, {"g": "f"}),
    ({"b.c": FUNCTION.format("g", "two")}, {"g": "f"}),
    ({"a.c": "int g(void)\n{\n\treturn 0;\n}\n"}, {})])
def test_a_renamed_function_is_known_by_its_text_or_its_place(new, renames):
    assert change_of({"a.c": FUNCTION.format("f", "two")}, new).renames == renames


def test_a_line_follows_its_function_to_another_file():
    made = change_of({"a.c": FUNCTION.format("f", "two")},
                     {"b.c": "int x;\n\n" + FUNCTION.format("f", "other")})
    assert (made.across(OLD, "a.c", 5), made.across(NEW, "b.c", 7)) == ([("b.c", 7)], [("a.c", 5)])


@pytest.mark.parametrize("added, names", [
    ("int open_it(int flags,\n struct conn *conn, int size,\n int a, int b);\n", set()),
    ("struct a {\n void (*done)(int flags,\n int size, int b);\n int count;\n};\n", {"count"}),
    ("struct a {\n struct_group(head,\n int size;\n );\n};\n", {"size"})])
def test_a_parameter_of_a_prototype_is_no_definition(added, names):
    assert Edit("a.h", ("", added)).redefined == names
