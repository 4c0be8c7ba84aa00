# SPDX-License-Identifier: GPL-2.0
"""Which visit stands for a window, and how soon a stall there is tried."""

import pytest

from runner.search import visits
from runner.search.visits import CONTESTED, PRIVATE, REDUNDANT, SHARED, Entry, Visit

LOCK, WORD, TEARDOWN = 9, 64, 100


def risks(*steps, verbs=()):
    """A step is a task, a line, and an address with flags. Each takes a second, from 1 on."""
    entries = [Entry(int(1e9 * more.get("time", time)), line, more.get("address", 0),
                     more.get("freed", 0), task, 0, more.get("flags", 0))
               for time, (task, line, more) in enumerate(steps, 1)]
    lines = {(0, entry.ip): Visit(0, str(entry.ip), ("f",)) for entry in entries}
    return {int(visit.at): visit.risk
            for visit in visits.stops(entries, lines, {(0, LOCK)}, verbs, TEARDOWN)}


READ, WRITE = {"address": WORD}, {"address": WORD, "flags": visits._WRITE}
MINE = (1, 1, {}), (1, 2, READ), (1, 3, READ), (1, 4, {})


def test_a_window_without_shared_data_is_stalled_once_at_its_end():
    assert risks(*MINE) == {1: REDUNDANT, 2: REDUNDANT, 3: REDUNDANT, 4: PRIVATE}


@pytest.mark.parametrize("other, risk", [
    (WRITE, SHARED), ({"address": WORD - 8, "freed": 32, "time": TEARDOWN}, SHARED),
    (WRITE | {"time": TEARDOWN}, CONTESTED),
    ({"address": WORD, "flags": visits._WRITE | visits._HANDLER | visits._ATOMIC}, CONTESTED)])
def test_a_window_is_stalled_before_it_touches_what_another_task_changes(other, risk):
    found = risks(*MINE, (2, 20, other))
    assert [found[line] for line in (1, 2, 3, 4)] == [REDUNDANT, risk, REDUNDANT, REDUNDANT]


def test_what_the_same_task_writes_in_the_teardown_is_no_race():
    assert risks(*MINE, (1, LOCK, {}), (1, 20, WRITE | {"time": TEARDOWN}))[2] == REDUNDANT


def test_a_lock_and_a_verb_end_a_window_and_the_stall_comes_before_the_lock():
    atomic = {"address": WORD, "flags": visits._ATOMIC}
    found = risks((1, 1, {}), (1, 2, {}), (1, LOCK, {}), (1, 3, atomic), (1, 4, {}),
                  (2, 20, WRITE | {"time": TEARDOWN}), verbs=[1.5])
    assert [found[line] for line in (2, LOCK, 4)] == [REDUNDANT, CONTESTED, PRIVATE]
    assert found[1] != REDUNDANT
