# SPDX-License-Identifier: GPL-2.0
"""Whether live guests can use KVM. /dev/kvm may open and still not run a guest."""

import functools
import os
from pathlib import Path

from .. import progress, x86
from ..build import archive, cache, programs
from ..build.kernel import Kernel
from . import machine as machines, qmp
from .machine import Machine

_KVM = ("-accel", "kvm", "-cpu", "host")
_TCG = ("-accel", "tcg", "-cpu", x86.CPU)
_PROBE_SECONDS = 8


def _boots(kernel: Kernel) -> bool:
    with Machine() as machine:
        try:
            machine.start(kernel.image, machine.memory_file(archive.pack(programs.base())), 1, (),
                          _KVM, ())
            machine.monitor.call("cont")
            while (event := machine.monitor.event(_PROBE_SECONDS)) and event["event"] == "RESUME":
                pass
        except qmp.Gone:
            return False
        return machine.log().rstrip().endswith(b"rxe-fi: done")


@functools.cache
def _boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text()


def options(kernel: Kernel) -> tuple[str, ...]:
    """The probe's answer for a kernel is kept until the host reboots."""
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return _TCG
    if cache.value("kvm", [_boot_id(), machines.version(), kernel.id], "trying KVM",
                   lambda: _boots(kernel)):
        return _KVM
    progress.say_once(f"{kernel.name} did not boot under KVM within {_PROBE_SECONDS} s, so the "
                      'guest is emulated; after "rxe-fi cache clean kvm" KVM is tried again')
    return _TCG
