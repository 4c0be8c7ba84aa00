"""--patch reaches each module that the guest loads, and is refused where it would not."""

import difflib
import json
import re

import pytest

from runner.build import kernel as kernels


def edit(name, old, new, kernel=kernels.DEFAULT):
    before = (kernels.get(kernel).source() / name).read_text()
    after, count = re.subn(old, new, before, count=1)
    assert count == 1
    return "".join(difflib.unified_diff(before.splitlines(True), after.splitlines(True),
                                        f"a/{name}", f"b/{name}"))


def say(name, function, text):
    return edit(name, rf"(?s)(\b{function}\([^;{{]*\)\n{{.*?\n\n)", rf"\1\tpr_info({text});\n")


@pytest.mark.soak
def test_the_core_its_headers_rxe_and_veth_are_patched_together(run_json, tmp_path):
    """A new member of ib_device moves those behind it, for every module that knows of them."""
    (tmp_path / "patch").write_text("".join([
        edit("include/rdma/ib_verbs.h", r"\nstruct ib_device {\n", r"\g<0>\tlong spare[3];\n"),
        say("drivers/infiniband/core/cma.c", "rdma_listen", r'"core: patched\\n"'),
        say("drivers/infiniband/sw/rxe/rxe.c", "rxe_set_mtu",
            r'"%zu spare\\n", sizeof(rxe->ib_dev.spare)'),
        say("drivers/net/veth.c", "veth_open", r'"veth: patched\\n"')]))
    result = run_json("rnbd", "--patch", "patch")
    assert result["verdict"] == "pass", result
    assert all(text in result["text"] for text in ("core: patched", "24 spare", "veth: patched"))


@pytest.mark.soak
def test_the_core_is_patched_without_a_header(run_json, tmp_path):
    (tmp_path / "patch").write_text(
        say("drivers/infiniband/core/cma.c", "rdma_listen", r'"core: patched\\n"'))
    result = run_json("rnbd", "--patch", "patch")
    assert result["verdict"] == "pass" and "core: patched" in result["text"]


@pytest.mark.soak
def test_a_fault_in_the_agents_count_of_objects_is_no_leak(run_json, tmp_path):
    """The agent asks the core, in which allocations can be failed once it is patched."""
    name = "drivers/infiniband/core/nldev.c"
    (tmp_path / "patch").write_text(edit(name, r"\Z", "\n"))
    source = (kernels.get(kernels.DEFAULT).source() / name).read_text()
    line = len(re.match(r"(?s).*?int nldev_res_get_doit.*?nlmsg_new", source)[0].splitlines())
    result = run_json("rnbd", "--patch", "patch", "-f",
                      f"fail_alloc:at=nldev.c:{line},phase=teardown")
    assert result["verdict"] == "pass", result["failures"]


def test_a_patched_file_has_coverage_in_any_module(rxe_fi, tmp_path):
    """veth is loaded before the checker and stays. rxe comes after it, and goes."""
    (tmp_path / "patch").write_text("".join(edit(name, r"\Z", "\n") for name in (
        "drivers/net/veth.c", "drivers/infiniband/sw/rxe/rxe_mr.c")))
    rxe_fi("sweep", "rnbd-multipath", "--patch", "patch", "--cases", "1", "-j1", "--out", "out")
    lines = json.loads((tmp_path / "out/coverage/rnbd-multipath/lines.json").read_text())["lines"]
    ran = {(line["file"].rpartition("/")[2], line["function"]) for line in lines if line["ran"]}
    assert {("veth.c", "veth_xmit"), ("rxe_mr.c", "rxe_reg_fast_mr")} <= ran
    assert {"veth_xdp", "rxe_mr_init_user"} <= {line["function"] for line in lines} - {
        function for _, function in ran}


@pytest.mark.parametrize("name", ["kernel/fork.c", "include/linux/skbuff.h", "fs/xfs/xfs_log.c"])
def test_code_that_no_loaded_module_has_is_refused(rxe_fi, tmp_path, name):
    (tmp_path / "patch").write_text(edit(name, r"\n#include", r"\n\n#include"))
    done = rxe_fi("run", "rnbd", "--patch", "patch")
    assert done.returncode == 2 and f"changes {name}, but" in done.stderr


def test_a_patch_from_a_pipe_is_applied_and_kept_for_the_replay(run_json, tmp_path):
    text = say("drivers/infiniband/ulp/rtrs/rtrs-srv.c", "rtrs_srv_open", r'"piped\\n"')
    result = run_json("rnbd", "--patch", "/dev/stdin", "--out", "out", input=text)
    assert "piped" in result["text"] and (tmp_path / "out/patches/1.patch").read_text() == text


def test_a_patch_of_which_one_hunk_fails_is_refused_whole(rxe_fi, tmp_path):
    text = say("drivers/infiniband/ulp/rtrs/rtrs-srv.c", "rtrs_srv_open", r'"once\\n"')
    (tmp_path / "patch").write_text(text + text)
    done = rxe_fi("run", "rnbd", "--patch", "patch")
    assert done.returncode == 2 and "does not apply to debian-6.12: patch failed" in done.stderr


def test_an_option_that_debians_kernel_lacks_is_named(rxe_fi, tmp_path):
    (tmp_path / "more").write_text("CONFIG_KASAN=y\nCONFIG_RDS=m\n")
    done = rxe_fi("run", "rnbd", "--config", "more")
    assert (done.returncode, done.stderr.splitlines()[-1:]) == (2, ["  CONFIG_KASAN=y"])


@pytest.mark.soak
def test_options_from_a_fragment_and_a_manifest_are_built(rxe_fi, run_json, tmp_path):
    (tmp_path / "manifest").write_text("config NLMON\nmodule nlmon\nmodule eql\n")
    (tmp_path / "steps.sh").write_text("".join(
        f"step_{name}() {{ grep -c -E '^(nlmon|eql) ' /proc/modules; }}\n"
        for name in ("setup", "run", "probe", "verify", "teardown")))
    (tmp_path / "more").write_text("CONFIG_EQUALIZER=m\n")
    result = run_json(tmp_path, "--kernel", "debug", "--config", "more", "--out", "out")
    assert result["verdict"] == "pass" and "rxe-fi: | 2\n" in result["text"]
    (tmp_path / "more").write_text("CONFIG_NO_SUCH_THING=m\n")
    assert "digest is the same" in rxe_fi("replay", "out").stdout
    done = rxe_fi("run", tmp_path, "--kernel", "debug", "--config", "more")
    assert done.returncode == 2 and done.stderr.endswith("  CONFIG_NO_SUCH_THING=m\n")
