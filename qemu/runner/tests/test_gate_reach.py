# SPDX-License-Identifier: GPL-2.0
"""Which workloads a change concerns, and what its Makefiles and Kconfig files do."""

import dataclasses
import difflib
import re

import pytest

from runner.build import kernel as kernels
from runner.errors import UserError
from runner.change import edits as change
from runner.change.choice import Choice
from runner.run.modules import Modules, Target
from runner.spec import workload

RTRS = "drivers/infiniband/ulp/rtrs"


@pytest.fixture
def patch(tmp_path):
    def write(name, old, new):
        before = (kernels.get(kernels.DEFAULT).source() / name).read_text()
        after, count = re.subn(old, new, before, count=1)
        assert count == 1
        (tmp_path / "patch").write_text("".join(difflib.unified_diff(
            before.splitlines(True), after.splitlines(True), f"a/{name}", f"b/{name}")))
        return tmp_path / "patch"
    return write


def choice(path, *names):
    return Choice(change.of_patches(kernels.get(kernels.DEFAULT), [], [path]), Target(),
                  [workload.find(name) for name in names], 0, path.parent)


@pytest.mark.parametrize("header, names", [
    ("include/linux/nvme-rdma.h", {"nvme", "nvme-srq"}), ("include/uapi/linux/rds.h", {"rds"}),
    ("include/linux/sunrpc/svc_rdma_pcl.h", {"nfs"})])
def test_a_header_concerns_only_the_modules_that_include_it(patch, header, names):
    families = choice(patch(header, r"\Z", "\n")).families.values()
    assert {load.name for loads in families for load in loads} == names


@pytest.mark.parametrize("workload_name, edit, dropped", [
    ("rnbd", (f"{RTRS}/Makefile", r"RTRS_SERVER\)", "RTRS_SEVER)"), "rtrs-server.o"),
    ("rds", ("net/rds/Makefile", r"obj-\$\(CONFIG_RDS_TCP\).*", ""), "rds_tcp.o"),
    ("rds", ("net/rds/Kconfig", r"depends on RDS && INF", "depends on RSD && INF"), "rds_rdma.o"),
    ("rnbd", (f"{RTRS}/Kconfig", r"config INFINIBAND_RTRS_SERVER", "config RTRS_SERVER"),
     "rnbd-server.o")])
def test_a_change_that_drops_a_module_is_refused(patch, workload_name, edit, dropped):
    with pytest.raises(UserError, match=f"no longer builds {dropped}"):
        choice(patch(*edit), workload_name)


def test_a_kconfig_that_does_not_parse_is_refused(patch):
    with pytest.raises(UserError, match="net/rds/Kconfig:"):
        choice(patch("net/rds/Kconfig", "\ttristate", "\ttristat"), "rds")


@pytest.mark.parametrize("new, options", [
    ("\t  More words.\n", []), ("\nconfig RDS_MORE\n\tdef_bool y\n", ["CONFIG_RDS_MORE"])])
def test_the_options_that_a_kconfig_changes_are_named(patch, new, options):
    made = patch("net/rds/Kconfig", r"(?<=over Infiniband or TCP\.\n)", new)
    assert choice(made, "rds").changed_options == options


@pytest.mark.parametrize("name", ["tcp.c", "rds.h"])
def test_a_patch_to_code_that_the_kernel_has_built_in_is_refused(patch, monkeypatch, name):
    kernel = kernels.get(kernels.DEFAULT)
    modules = Modules.__new__(Modules)
    modules.kernel = dataclasses.replace(kernel, builtin={"rds_tcp": "net/rds"})
    modules._changes = {f"net/rds/{name}": b""}
    monkeypatch.setattr(modules, "reads", lambda file: file.endswith(".h"))
    with pytest.raises(UserError, match="has rds_tcp built in"):
        modules._check_patches([])


def test_the_kernels_built_in_modules_have_their_folders():
    assert kernels.get(kernels.DEFAULT).builtin["ipv6"] == "net/ipv6"
