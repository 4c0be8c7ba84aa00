# SPDX-License-Identifier: GPL-2.0
"""
The bugs of lab/lab.c and their signatures, which are the same on every kernel that can see them.

As a program it takes the names of kernels, and writes what their guests print to logs/.
"""

import re
import sys
import tempfile
from pathlib import Path

from runner.run.modules import Target
from runner.run.rig import Rig
from runner.spec import rules, workload
from runner.spec.case import Case

HERE = Path(__file__).parent
PATHS = re.findall(r"\w+", re.search(r"paths\[\]\)\(bool bug\) = {(.*?)}",
                                     (HERE / "lab/lab.c").read_text(), re.DOTALL)[1])
AFTER = " after fail_verb alloc_pd in io"
NOISE = re.compile(r"\] +(\? |Code: |R[A-Z\d]+: [\da-f]{16})")
FREED, OVERRUN = "KASAN slab-use-after-free in {}", "KASAN slab-out-of-bounds in {}"
KEPT = "lockdep: lock held when returning to user space in {}"

# {} is the path's name.
ON_ANY_KERNEL = {
    **dict.fromkeys(["use_after_free", "atomic_after_free", "cached_after_free",
                     "id_after_destroy"], [FREED]),
    **dict.fromkeys(["overrun", "copy_overrun"], [OVERRUN]),
    "double_free": ["KASAN double-free in {}"],
    **dict.fromkeys(["leak_slab", "leak_string", "leak_page", "leak_vmalloc", "leak_percpu"],
                    ["memory leaked from {}"]),
    "leak_holder": ["memory leaked from {}", "memory leaked from new_child"],
    "leak_workqueue": ["workqueue leaked from {}"],
    "leak_id": ["CM id leaked from {}"],
    "leak_pd": ["PD leaked from {}", "objects left on a device that was removed from {}"],
    "leak_mapping": ["DMA mapping leaked from {}"],
    "leak_device": ["device reference leaked from {}"],
    "leak_netdev": ["netdev reference leaked" + AFTER, "remove-links never ends" + AFTER],
    "leak_module": ["module reference leaked from {}", "unload-driver fails" + AFTER],
    "leak_thread": ["thread leaked from {}"],
    "work_freed": ["pending timer or work freed in {}"],
    "work_left": ["work left pending by {}"],
    "timer_left": ["timer left pending by {}"],
    "waits": ["run hangs in {}"],
    "storms": ["CPU spins" + AFTER],
    "warns_and_crashes": ["WARNING (lab: lost count at N) in {}", "NULL dereference in {}"],
    "warns": ["WARNING in {}"],
    "hits_bug": ["BUG in {}"],
    "resets": ["the guest reset itself" + AFTER],
    "traps": ["int3 in {}"],
    "corrupts_list": ["list corruption in {}"],
    "names_twice": ["duplicate sysfs name in {}"],
    "sleeps_atomic": ["scheduling while atomic in {}"],
    "locks_destroyed": ["mutex locked while not initialised in {}"],
    "destroys_locked": ["locked mutex destroyed in {}"],
}
# The checker reports these where the kernel has no check of its own.
AS_WITH_DEBUGGING = {
    **dict.fromkeys(["inverts_locks", "inverts_classes", "locks_in_a_ring"],
                    ["lockdep: possible circular locking dependency detected in {}"]),
    "keeps_lock": [KEPT],
    "frees_held_lock": ["lockdep: held lock freed in {}"],
    **dict.fromkeys(["allocates_atomic", "waits_in_rcu"], ["sleeping function in {}"]),
    **dict.fromkeys(["indexes_too_far", "overruns_stack"],
                    ["UBSAN array-index-out-of-bounds in {}"]),
    "shifts_too_far": ["UBSAN shift-out-of-bounds in {}"],
    "loads_no_bool": ["UBSAN invalid-load in {}"],
    "overruns_global": ["KASAN global-out-of-bounds in {}"],
    **dict.fromkeys(["frees_inside", "frees_global"], ["KASAN invalid-free in {}"]),
    "frees_handler": ["registered event handler freed in {}"],
}
WITH_DEBUGGING = {
    "nests_wrongly": ["sleeping function in {}", "lockdep: invalid wait context in {}"],
    "nests_deeply": ["lockdep: MAX_LOCK_DEPTH too low" + AFTER],
}
# The debug kernel has no kprobes, and its lockdep goes on to report what follows from these.
ON_DEBIAN = {"locks_twice": ["CPU spins in {}"], "keeps_rcu": [KEPT],
             "work_keeps_lock": ["BUG workqueue leaked atomic in locking_work"]}
ON_LINUX_6 = {"stalls_rcu_tasks": ["RCU-tasks stall in {}"],
              "counts_nowhere": ["write through a null per-CPU pointer" + AFTER]}
SIGNATURES = {name: [text.format(name) for text in texts]
              for name, texts in (ON_ANY_KERNEL | AS_WITH_DEBUGGING | WITH_DEBUGGING | ON_DEBIAN
                                  | ON_LINUX_6).items()}
# After the checker, the debug kernel's kmemleak or its check of timers finds these too.
REPORTED_AGAIN = ["leak_pd", "work_left", "timer_left"]
# The reports that the kernel itself words.
LOGGED = ["use_after_free", "double_free", "leak_slab", "leak_netdev", "work_freed",
          "warns_and_crashes", "warns", "hits_bug", "traps", "corrupts_list", "names_twice",
          "sleeps_atomic", "stalls_rcu_tasks", *WITH_DEBUGGING]


def seen_by(kernel):
    """Linux 7.3 has no stall warning for the flavour of RCU that a module can hold up, and
    its per-CPU addresses do not count from zero."""
    more = WITH_DEBUGGING if "debug" in kernel else ON_LINUX_6 if "6." in kernel else {}
    return [*ON_ANY_KERNEL, *AS_WITH_DEBUGGING, *more, *(() if "debug" in kernel else ON_DEBIAN)]


def logged(kernel):
    return [name for name in seen_by(kernel) if name in LOGGED
            or "debug" in kernel and name in ("inverts_locks", "indexes_too_far")]


def rig(kernel, **more):
    return Rig(Target(kernel, **more), workload.find(HERE / "lab"))


def case(name, fixed=False):
    errno = 200 + PATHS.index(name) + 100 * fixed
    return Case(rules.parse_all([f"fail_verb:verb=alloc_pd,caller=io,phase=run,errno={errno}"]))


def write_logs(kernel):
    lab = rig(kernel)
    for name in logged(kernel):
        with tempfile.TemporaryDirectory() as folder:
            text = lab.run(case(name), Path(folder), warm=True).log.read_text()
        # From the fault on, and without the lines that are many and say nothing.
        lines = text[text.rindex("\n", 0, text.index("injecting on")) + 1:].splitlines(True)
        (HERE / "logs" / kernel).mkdir(parents=True, exist_ok=True)
        (HERE / "logs" / kernel / f"{name}.log").write_text("".join(
            line for line in lines if not NOISE.search(line)))


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        write_logs(argument)
