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
