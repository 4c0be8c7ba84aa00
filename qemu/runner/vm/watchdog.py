# SPDX-License-Identifier: GPL-2.0
"""Waiting for a guest to end, whatever it does."""

import contextlib
import re
import time

from .. import x86
from ..protocol.transcript import End, Transcript
from . import qmp
from .machine import Machine

# The most log that a guest may write, in bytes for each second of its limit for silence.
_LOG_RATE = 1 << 19
_FROZEN_SECONDS = 120
_PAUSE_SECONDS = 10
# A guest may use this many times its limit for silence, as long as it talks or idles.
_TOTAL_FACTOR = 15
_LOOK_SECONDS = 0.25
# The agent waits for a second at most, and a sealed guest's second has 6.25 seconds of work.
_STARVED_SECONDS = 8
_SLEEPS_OF_IDLING = 100
# After six minutes, as when RCU has stalled for good. Nothing in the guest will end the step then.
_AGENT_HANGS = re.compile(rb"(?s)INFO: task init:1 blocked for more than.*?</TASK>\r?\n")


def _end(machine: Machine, seconds: float) -> End | None:
    pausing = False
    while event := machine.monitor.event(_PAUSE_SECONDS if pausing else seconds):
        pausing |= event.get("event") == "GUEST_PANICKED"
        if event.get("event") == "STOP":
            if not pausing and machine.monitor.call("query-status")["status"] == "internal-error":
                raise qmp.Gone("KVM could not go on with the guest")
            return End.PAUSED
        if event.get("event") == "SHUTDOWN":
            if not event["data"]["guest"]:
                raise qmp.Gone("QEMU was told to end")
            return End.RESET
    if pausing:
        # The agent's CPU has stopped, and another never goes idle.
        machine.release()
        return _end(machine, _FROZEN_SECONDS)
    return None


def _progress(machine: Machine) -> tuple[float, int, int]:
    """
    The guest's seconds of work, its sleeps and its agent's pulse. Without a meter QEMU's CPU time
    stands in, which says nothing of when the agent is due.
    """
    seconds, sleeps = machine.meter.read()
    if seconds is None:
        return machine.cpu_seconds(), sleeps, 0
    return seconds, sleeps, machine.pulse()


def _watch(machine: Machine, silence: float) -> End:
    """
    The limits are in the guest's own work, so a slow or busy host does not turn a pass into a
    failure. A guest that idles does not spin, however much its timers cost: its agent will end the
    step.
    """
    start, slept, pulse = _progress(machine)
    size, heard, felt, used, moved = 0, start, start, 0.0, time.monotonic()
    machine.monitor.send("cont")
    while not (end := _end(machine, _LOOK_SECONDS)):
        if (cpu := machine.cpu_seconds()) > used:
            used, moved = cpu, time.monotonic()
        work, sleeps, beat = _progress(machine)
        if machine.log_size() > size:
            size, heard = machine.log_size(), work
            if _AGENT_HANGS.search(machine.log()):
                return End.HUNG
        if sleeps > slept + _SLEEPS_OF_IDLING:
            slept, heard = sleeps, work
        if beat != pulse or not beat:
            pulse, felt = beat, work
        if (work - heard > silence or work - max(heard, felt) > _STARVED_SECONDS
                or work - start > silence * _TOTAL_FACTOR
                or size > silence * _LOG_RATE):
            return End.SPUN
        if time.monotonic() - moved > _FROZEN_SECONDS:
            # Under KVM an idle guest may use less than a tick. A sealed one never does.
            if machine.meter.read()[0] is not None or not machine.monitor.call(
                    "query-status")["running"]:
                raise qmp.Gone("QEMU froze")
            moved = time.monotonic()
    return end


def wait(machine: Machine, silence: float) -> Transcript:
    """Lets the guest run. `silence` is how many seconds of work it may do with no word or rest."""
    exact, work = None, 0.0
    try:
        before = _progress(machine)[0]
        end = _watch(machine, silence)
        # A QEMU that is not kept ends when its guest crashes.
        with contextlib.suppress(qmp.Gone):
            work = _progress(machine)[0] - before
        if end is End.SPUN:
            exact = machine.log_size()
            machine.release()
            # The kernel answers with a panic that shows where it was.
            machine.monitor.call(x86.INTERRUPT)
            _end(machine, 20)
    except qmp.Gone as error:
        return Transcript(End.LOST, machine.log(), machine.output(), machine.why_gone(error))
    log = machine.log()
    if report := end is End.HUNG and _AGENT_HANGS.search(log):
        # How often an idle guest has repeated the report by now depends on the host.
        log, exact = log[:report.end()], report.end()
    return Transcript(end, log, machine.output(), exact=exact, outbox=machine.outbox(), work=work)
