# SPDX-License-Identifier: GPL-2.0
"""What the checker sends to the host when there is more than its outbox holds."""

import shutil
from pathlib import Path

from runner.run.modules import Target
from runner.run.rig import Rig
from runner.spec import workload
from runner.spec.case import Case

RACER = Path(__file__).parents[1] / "racer"
# A census logs 16 bytes for each allocation, and for each of three callers. This makes 34 MiB.
FLOOD = """
static __always_inline void allocate(void)
{
    void *volatile object = kmalloc(8, GFP_KERNEL);

    kfree(object);
}

static noinline void third(void) { allocate(); barrier(); }
static noinline void second(void) { third(); barrier(); }
static noinline void first(void) { second(); barrier(); }

static int do_flood(const char *value, const struct kernel_param *parameter)
{
    for (int i = 0; i < (34 << 20) / 64; i++) {
        first();
        cond_resched();
        if (i % 50000 == 0)
            pr_info("this is no spin\\n");
    }
    return 0;
}

module_param_call(flood, do_flood, NULL, NULL, 0200);
"""


def test_a_census_that_overflows_says_so_and_leaves_room_for_the_counters(tmp_path):
    folder = shutil.copytree(RACER, tmp_path / "racer")
    with (folder / "racer.c").open("a") as source:
        source.write(FLOOD)
    with (folder / "steps.sh").open("a") as steps:
        steps.write("step_setup() { tell open && tell flood; }\n")
    result = Rig(Target(), workload.find(folder)).run(Case((), census=True), tmp_path / "out")

    assert result.verdict == "pass"
    assert any(line.text == "ulp_check: out of room" for line in result.lines)
    assert 23 << 20 < len(result.observed["census visits"]) <= 24 << 20
    assert result.observed["counters racer"]
