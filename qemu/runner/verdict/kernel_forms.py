# SPDX-License-Identifier: GPL-2.0
"""The first lines of the reports of Linux 6.1 to 7.3, and of the checker."""

import enum
import re
from dataclasses import dataclass

from .. import x86


class Trait(enum.Flag):
    NONE = 0
    ACCESS = enum.auto()        # a bad access, most often through a pointer that the caller gave
    BYSTANDER = enum.auto()     # it strikes whoever comes next, so the stack is only a hint
    BLOCKED = enum.auto()       # something waits, which a fault may excuse
    OOPS_FOLLOWS = enum.auto()  # the oops is part of the same report
    OOPS = enum.auto()
    PANIC = enum.auto()
    ONE_LINE = enum.auto()
    LONG = enum.auto()          # it has a line that ends it, and may have several stacks


@dataclass(frozen=True)
class Form:
    start: str
    title: str                  # may use the groups of `start`
    traits: Trait = Trait.NONE
    check: str = "kernel"


_OOPS = r": [0-9a-f]{4} \[#\d+\]"
_LOCKDEP = (r"possible (?:circular locking|irq lock inversion) dependency detected|"
            r"possible recursive locking detected|inconsistent lock state|suspicious RCU usage|"
            r"[\w-]+-safe -> [\w-]+-unsafe lock order detected|bad unlock balance detected|"
            r"bad contention detected|held lock freed|Nested lock was not taken|"
            r"chain_key collision|lock held when returning to user space|still has locks held")
_MEMORY = Trait.ACCESS | Trait.LONG

# The first that fits counts. The checker's reports get the titles of the kernel's own checks.
FORMS = (
    Form(r"BUG: (?:KASAN|ulp_check): (?:slab-)?use-after-free in ", "KASAN slab-use-after-free",
         _MEMORY),
    Form(r"BUG: ulp_check: ((?:slab|global)-out-of-bounds|double-free|invalid-free) in ",
         r"KASAN \1", _MEMORY),
    Form(r"BUG: ulp_check: UBSAN: ([\w-]+) in ", r"UBSAN \1", Trait.LONG),
    Form(rf"BUG: ulp_check: ({_LOCKDEP})", r"lockdep: \1", Trait.LONG),
    Form(r"BUG: ulp_check: (sleeping function)", r"\1", Trait.LONG),
    Form(r"BUG: ulp_check: workqueue leaked a lock", "BUG workqueue leaked atomic", Trait.LONG),
    Form(r"BUG: ulp_check: (.+ leaked)$", r"\1", Trait.LONG, "leaks"),
    Form(r"BUG: ulp_check: (.+ left pending)$", r"\1", Trait.LONG, "leaks"),
    Form(r"BUG: ulp_check: (code still runs at unload) in ", r"\1", _MEMORY),
    Form(r"BUG: ulp_check: the only CPU waits for a spinlock", "CPU spins"),
    Form(r"BUG: ulp_check: (.+)", r"\1", _MEMORY),
    Form(r"\S+ module \w+ func:\w+ has \d+ allocated at module unload", "memory leaked",
         Trait.ONE_LINE, "leaks"),
    Form(r"BUG: (KASAN|KFENCE|KMSAN|KCSAN): ([\w -]+?)(?: in .*| on address .*)?$", r"\1 \2",
         _MEMORY),
    Form(r"BUG: kernel NULL pointer dereference", "NULL dereference", _MEMORY | Trait.OOPS_FOLLOWS),
    Form(r"BUG: unable to handle page fault", "page fault", _MEMORY | Trait.OOPS_FOLLOWS),
    Form(r"BUG: \w+ stack guard page was hit", "stack overflow", Trait.LONG | Trait.OOPS_FOLLOWS),
    Form(r"(?:traps: )?PANIC: double fault", "double fault", Trait.LONG | Trait.OOPS_FOLLOWS),
    Form(r"[Kk]ernel BUG at ", "BUG", Trait.LONG | Trait.OOPS_FOLLOWS),
    Form(rf"(?:Oops: )?general protection fault.*{_OOPS}", "general protection fault",
         _MEMORY | Trait.OOPS),
    Form(rf"(?:Oops: )?(\w[\w -]*){_OOPS}", r"\1", Trait.LONG | Trait.OOPS),
    Form(r"Kernel panic - not syncing: ([^:]*)", r"panic: \1", Trait.PANIC),
    Form(r".{1,32} invoked oom-killer: ", "out of memory", Trait.BYSTANDER),
    Form(r"(?:watchdog: )?BUG: soft lockup", "CPU spins"),
    Form(r"(?:NMI )?watchdog: (?:CPU\d+: )?Watchdog detected hard LOCKUP", "CPU spins"),
    Form(x86.INTERRUPTED, "CPU spins"),
    Form(r"rcu: INFO: \w+ (?:self-)?detected (?:expedited )?stall", "RCU stall"),
    Form(r"(?:rcu: )?INFO: rcu_tasks\w* detected stalls on tasks", "RCU-tasks stall"),
    Form(r"BUG: workqueue lockup", "BUG workqueue lockup", Trait.BYSTANDER),
    Form(r"INFO: task .* blocked (?:in I/O wait )?for more than", "hung task", Trait.BLOCKED),
    Form(r"unregister_netdevice: waiting for \S+ to become free", "netdev reference leaked",
         Trait.ONE_LINE | Trait.BLOCKED, "leaks"),
    Form(r"sysfs: cannot create duplicate filename", "duplicate sysfs name"),
    Form(r"kobject.*: tried to (init an initialized|add an uninitialized) object",
         r"kobject: tried to \1 object"),
    Form(r"softirq: huh, entered softirq", "softirq changed the preempt count", Trait.ONE_LINE),
    Form(r"bad: scheduling from the idle thread", "scheduling from the idle thread"),
    Form(r"WARNING: CPU: \d+ PID: \d+ at |WARNING: (?:.* )?at .*, CPU#\d+: ", "WARNING",
         Trait.LONG),
    Form(rf"WARNING: (?:.+/\d+ )?({_LOCKDEP})", r"lockdep: \1"),
    Form(r"\[ BUG: Invalid wait context \]", "lockdep: invalid wait context"),
    Form(r"INFO: trying to register non-static key", "lockdep: non-static key"),
    Form(r"BUG: (MAX_\w+) too low", r"lockdep: \1 too low", Trait.BYSTANDER),
    Form(r"UBSAN: ([\w-]+)(?: in |$)", r"UBSAN \1"),
    Form(r"BUG: (sleeping function|scheduling while atomic)", r"\1"),
    Form(r"BUG \S+ \(.*\): ((?:\w+ )?(?:Redzone|Poison|Padding|padding) overwritten)", r"BUG \1",
         Trait.BYSTANDER),
    Form(r"BUG(?::| \S+ \(.*\):) ([A-Za-z _-]+?)(?: in process |[^A-Za-z _-]|$)", r"BUG \1"),
)
_STARTS = [(re.compile(form.start), form) for form in FORMS]
# Most lines are none of them.
_ANY = re.compile("|".join(f"(?:{form.start})" for form in FORMS))


def recognise(text: str) -> tuple[Form, str] | None:
    """The form of the report that starts with this line, and its title."""
    if _ANY.match(text):
        for pattern, form in _STARTS:
            if found := pattern.match(text):
                return form, found.expand(form.title).strip()
    return None
