# SPDX-License-Identifier: GPL-2.0
"""The build-time fork of rxe, on the source of each kernel, and the generated ABI document."""

import shutil
import subprocess

import pytest

from runner import paths
from runner.build import kernel as kernels

RXE = "drivers/infiniband/sw/rxe"
ANCHOR = "state = execute("
MENDS = {"repeated_local_op": ("rxe_req.c", "WR_LOCAL_OP_MASK) { if (wqe->state == wqe_state_done"),
         "overflow_keeps_mr": ("rxe_resp.c", "case RESPST_ERR_CQ_OVERFLOW: cleanup("),
         "fence_after_retry": ("rxe_req.c", "IB_SEND_FENCE) && qp->req.wqe_index !="),
         "reset_with_sends": ("rxe_qp.c", "qp->req.wqe_index = queue_get_consumer(")}


class Tree:
    """A private copy of a kernel's rxe, and the folder that it is forked to."""

    def __init__(self, source, folder):
        self.root, self.out = folder / "a kernel", folder / "the fork"
        self.rxe = shutil.copytree(source / RXE, self.root / RXE)
        # Before rxe_sender(), a reset ran the completer first.
        has_sender = "rxe_sender(" in (self.rxe / "rxe_qp.c").read_text()
        self.bugs = {mend for mend in MENDS if has_sender or mend != "reset_with_sends"}

    def edit(self, name, old, new):
        text = (self.rxe / name).read_text()
        assert old in text
        (self.rxe / name).write_text(text.replace(old, new))

    def fork(self, *args):
        return subprocess.run([paths.ROOT / "rxe_fi/fork/fork.sh", self.root, self.out, *args],
                              capture_output=True, text=True)

    def mends(self, *args):
        done = self.fork(*args)
        assert (done.returncode, done.stderr) == (0, "")
        return {mend for mend, (name, cure) in MENDS.items()
                if cure in (self.out / name).read_text()}


@pytest.fixture
def tree(kernel, tmp_path):
    return Tree(kernels.get(kernel).source(), tmp_path)


def test_the_fork_has_hooks_and_mends_and_keeps_line_numbers(tree):
    assert tree.mends() == tree.bugs
    assert "rxe_fi_hook_rdma_request" in (tree.out / "rxe_resp.c").read_text()
    for original in tree.rxe.glob("rxe*.c"):
        assert (tree.out / original.name).read_text().count("\n") == \
            original.read_text().count("\n")


@pytest.mark.parametrize("new, count", [("state = run(", 0), (f"{ANCHOR}0); {ANCHOR}", 2)])
def test_an_anchor_that_is_missing_or_doubled_stops_the_fork(tree, new, count):
    tree.edit("rxe_resp.c", ANCHOR, new)
    done = tree.fork()
    assert done.returncode == 1
    assert f'"{ANCHOR}" occurs {count} times in {tree.rxe}/rxe_resp.c' in done.stderr
    assert not list(tree.out.iterdir())


def test_an_edit_with_a_condition_is_only_for_kernels_that_meet_it(tree):
    def edited():
        assert tree.fork().returncode == 0
        return "rxe_fi_stock_net_init(" in (tree.out / "rxe_net.c").read_text()

    before = edited()
    tree.edit("rxe_net.c", *(("void rxe_net_del(", "void other(") if before else
                             ("int rxe_net_add(", "void rxe_net_del(); int rxe_net_add(")))
    assert edited() != before


def test_a_missing_file_is_named(tree):
    (tree.rxe / "rxe_cq.c").unlink()
    assert f"there is no {tree.rxe}/rxe_cq.c" in tree.fork().stderr


def test_headers_are_not_taken_for_the_source(tree):
    shutil.rmtree(tree.rxe)
    done = tree.fork()
    assert done.returncode == 1 and "set KSRC to the kernel's full source" in done.stderr


def test_a_mend_is_skipped_where_the_bug_has_gone(tree):
    tree.edit("rxe_resp.c", "case RESPST_ERR_CQ_OVERFLOW:", "case RESPST_ERR_CQ_OVERFLOW: cured();")
    assert tree.mends() == tree.bugs - {"overflow_keeps_mr"}


def test_mends_can_be_left_out_by_name(tree):
    assert tree.mends("repeated_local_op") == tree.bugs - {"repeated_local_op"}
    assert tree.mends("all") == set()
    done = tree.fork("nonesuch")
    assert done.returncode == 1 and 'no mend "nonesuch"' in done.stderr


def test_only_files_that_change_are_written_again(tree):
    def stamps():
        assert tree.fork().returncode == 0
        return {(path.name, path.stat().st_ino, path.stat().st_mtime_ns)
                for path in tree.out.iterdir()}

    before = stamps()
    tree.edit("rxe_av.c", '#include "rxe.h"', '#include "rxe.h" /* changed */')
    assert [name for name, *_ in stamps() - before] == ["rxe_av.c"]


def test_probes_follow_the_source(tree):
    def probed():
        assert tree.fork().returncode == 0
        return "RXE_FI_HAVE_SEND_TASK" in (tree.out / "rxe_fi_probes.h").read_text()

    before = probed()
    tree.edit("rxe_verbs.h", *(("send_task;", "other;") if before else ("#endif", "send_task;")))
    assert probed() != before


def test_the_abi_document_is_current_and_a_stale_one_is_noticed(tmp_path):
    def check():
        return subprocess.run([tmp_path / "configfs-schema/abi.py", "--check"],
                              capture_output=True, text=True)

    for folder in ("configfs-schema", "Documentation/ABI"):
        shutil.copytree(paths.ROOT / folder, tmp_path / folder)
    assert check().returncode == 0, "run configfs-schema/abi.py"
    schema = tmp_path / "configfs-schema/rxe_fi.yaml"
    schema.write_text(schema.read_text().replace("default: 28", "default: 8"))
    assert "out of date" in check().stderr
