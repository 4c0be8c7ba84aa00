# SPDX-License-Identifier: GPL-2.0
"""The lines that a ULP's places are known by."""

from runner.run.modules import Target
from runner.run.rig import Rig
from runner.spec import workload


def test_a_cold_part_does_not_start_with_a_line_of_its_neighbour():
    places = Rig(Target("debian-7.3"), workload.find("rnbd")).places.all
    steps = [(last, first) for last, first in zip(places, places[1:])
             if last.symbol != first.symbol and ".cold" in first.symbol
             and "trace" not in first.symbol]
    assert len(steps) > 20
    assert [str(first) for last, first in steps if last.frames[0] != first.frames[0]
            and last.frames[0][1:] == first.frames[0][1:]] == []


def test_no_helper_of_the_allocator_is_a_function_of_the_ulp():
    """Left to itself, gcc keeps a copy of _kzalloc_noprof() in this ib_srpt."""
    symbols = {place.symbol for place in Rig(Target("debian-7.3"), workload.find("srp")).places.all}
    assert "srpt_alloc_ioctx_ring" in symbols
    assert [symbol for symbol in symbols if "noprof" in symbol] == []
