# SPDX-License-Identifier: GPL-2.0
"""Waiting for a guest to end, whatever it does."""

import contextlib
import re
import time
from pathlib import Path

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
# As in host/lockstep.c. The thread also waits now and then for the host, as for a page.
_VCPU_THREAD = "ALL CPUs/TCG"
_SLEEPS_OF_IDLING = 100
# After six minutes, as when RCU has stalled for good. Nothing in the guest will end the step then.
_AGENT_HANGS = b"INFO: task init:1 blocked for more than"


def _end(machine: Machine, seconds: float) -> End | None:
    pausing = False
    while event := machine.monitor.event(_PAUSE_SECONDS if pausing else seconds):
        pausing |= event.get("event") == "GUEST_PANICKED"
        if event.get("event") == "STOP":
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


def _sleeps(machine: Machine) -> int:
    """How often the thread of the guest's CPUs has slept, as it does when they all idle."""
    for path in Path(f"/proc/{machine.process.pid}/task").glob("*/status"):
        with contextlib.suppress(OSError):
            status = path.read_text()
            count = re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.MULTILINE)
            if count and _VCPU_THREAD in status:
                return int(count[1])
    return 0


def _watch(machine: Machine, silence: float) -> End:
    """
    The limits are in QEMU's CPU time, so a busy host does not turn a pass into a failure. A guest
    that idles does not spin, however much its timers cost: its agent will end the step.
    """
    size, slept, heard, used, moved = 0, 0, 0.0, 0.0, time.monotonic()
    while not (end := _end(machine, 0.5)):
        if (cpu := machine.cpu_seconds()) > used:
            used, moved = cpu, time.monotonic()
        if machine.log_size() > size:
            size, heard = machine.log_size(), used
            if _AGENT_HANGS in machine.log():
                return End.SPUN
        if (sleeps := _sleeps(machine)) > slept + _SLEEPS_OF_IDLING:
            slept, heard = sleeps, used
        if used - heard > silence or used > silence * _TOTAL_FACTOR or size > silence * _LOG_RATE:
            return End.SPUN
        if time.monotonic() - moved > _FROZEN_SECONDS:
            raise qmp.Gone("QEMU froze")
    return end


def wait(machine: Machine, silence: float) -> Transcript:
    """Lets the guest run. `silence` is how many CPU seconds it may use with no word or rest."""
    exact = None
    try:
        machine.monitor.send("cont")
        end = _watch(machine, silence)
        if end is End.SPUN:
            exact = machine.log_size()
            machine.release()
            # The kernel answers with a panic that shows where it was.
            machine.monitor.call(x86.INTERRUPT)
            _end(machine, 20)
    except qmp.Gone as error:
        return Transcript(End.LOST, machine.log(), machine.output(), machine.why_gone(error))
    return Transcript(end, machine.log(), machine.output(), exact=exact, outbox=machine.outbox())
