# SPDX-License-Identifier: GPL-2.0
"""A line of the shipped known list excuses a failure only while the source has its bug."""

import pytest

from runner.build import kernel as kernels, patches
from runner.spec import known
from runner.spec.known_bugs import FIXES


def excused(fix=None, listed=()):
    kernel = kernels.get(kernels.DEFAULT)
    changes = patches.applied(kernel, [patches.read(FIXES / f"{fix}.patch")] if fix else [])
    return known.Excused(known.Known(listed), lambda name: (
        changes.get(name) or (kernel.source() / name).read_bytes()).decode())


def test_every_line_has_a_quote_that_the_default_kernel_has():
    stock = excused()
    assert all(quotes and signature in stock for signature, quotes in known.shipped().items())


@pytest.mark.parametrize("fix, signature", [
    ("rds-cached-fragment-pages", "memory leaked from rds_page_remainder_alloc"),
    ("rnbd-clt-flush-confirmations", "WARNING in rnbd_client_exit"),
    ("rtrs-clt-unmap-at-failover", "DMA mapping leaked from rtrs_clt_read_req after a QP failed")])
def test_a_line_lapses_with_its_fix(fix, signature):
    fixed = excused(fix)
    assert signature not in fixed and signature in next(fixed.warnings([signature]))
    assert "DMA mapping leaked from get_mapped_sg_list" in fixed
    assert signature in excused(fix, [known.normal(signature)])


def test_the_gate_has_no_list():
    assert "WARNING in rnbd_client_exit" not in known.Excused(known.Known(), None)
