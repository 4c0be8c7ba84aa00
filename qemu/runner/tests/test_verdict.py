# SPDX-License-Identifier: GPL-2.0
"""The verdict as a function of a guest's output. The planted bugs test it on real kernels."""

import pytest

from runner.protocol.transcript import End, Transcript
from runner.spec import known, rules
from runner.spec.case import Case
from runner.verdict.failure import independent
from runner.verdict.judge import judge as judged

HIT = "rxe_fi: port1/{}: injecting on client0"
DONE = "rxe-fi: done"


def warning(pid=7, offset="1c", module="my_ulp", suffix=""):
    return ["------------[ cut here ]------------", f"count_t: went below {pid}; giving up.",
            f"WARNING: CPU: 0 PID: {pid} at lib/count.c:{pid} count_warn+0x{offset}/0x90",
            "Call Trace:", " <TASK>", " ? stale_word+0x1/0x2 [other_ulp]",
            f" my_send{suffix}+0x{offset}/0x200 [{module}]", " </TASK>",
            "---[ end trace 0000000000000000 ]---"]


@pytest.fixture
def judge():
    def run(texts, rule="drop", end=End.PAUSED, baseline=(), accepted=(), fired=True):
        case = Case(rules.parse_all([rule]))
        texts = [HIT.format(case.rules[0].name)] * fired + texts
        log = "".join(f"[{1 + n / 100:12.6f}] {text}\r\n" for n, text in enumerate(texts))
        return judged(Transcript(end, log.encode(), error="QEMU ended"), case,
                      known.Known(map(known.normal, accepted)), lambda: set(baseline))
    return run


def test_a_pass_needs_a_rule_that_fired(judge):
    assert judge([DONE]).verdict == "pass"
    assert judge([DONE], fired=False).verdict == "not-injected"


def test_a_failure_outranks_a_rule_that_never_fired(judge):
    outcome = judge([*warning(), DONE], fired=False)
    assert (outcome.verdict, outcome.failures[0].blame) == ("fail", "baseline")


@pytest.mark.parametrize("end, verdict", [(End.PAUSED, "error"), (End.LOST, "error"),
                                          (End.RESET, "fail"), (End.SPUN, "fail"),
                                          (End.HUNG, "error")])
def test_a_guest_that_never_finished_does_not_pass(judge, end, verdict):
    assert judge(["rxe-fi: begin run"], end=end).verdict == verdict


@pytest.mark.parametrize("interrupted, signature", [
    (["pv_native_safe_halt", "default_idle", "do_idle"], "CPU spins after drop on client"),
    (["run_timers", "default_idle", "do_idle"], "CPU spins in run_timers after drop on client")])
def test_a_stopped_guest_is_not_named_after_the_nmi_or_the_idle_loop(judge, interrupted, signature):
    frames = ["vpanic", "nmi_panic", "exc_nmi", "end_repeat_nmi", *interrupted]
    texts = ["Uhhuh. NMI received for unknown reason 21 on CPU 0.", "Call Trace:",
             *(f" {name}+0x1/0x20" for name in frames), " </TASK>"]
    assert [item.signature for item in judge(texts, end=End.SPUN).failures] == [signature]


@pytest.mark.parametrize("requests, message, first, signature", [
    (200, "req", 2.5, "CPU spins while nfs reconnects"),
    (8, "req", 2.5, "CPU spins after drop on client"),
    (200, "dreq", 2.5, "CPU spins after drop on client"),
    (200, "req", 1.5, "CPU spins after drop on client")])
def test_a_storm_of_connections_is_named_after_its_ulp(requests, message, first, signature):
    log = f"[    1.000000] {HIT.format('drop')}\n[    1.000000] rxe-fi: tracing\n"
    log += f"[    3.000000] rxe-fi: storm\n[    3.100000] {DONE}\n"
    log += "".join(f"[    3.200000] agent {round((first - 1) * 1e6) + n}us : rxe_fi_cm: "
                   f"dev=server0 message={message} ulp=nfs\n" for n in range(requests))
    outcome = judged(Transcript(End.PAUSED, log.encode()), Case(rules.parse_all(["drop"])))
    assert [item.signature for item in outcome.failures] == [signature]


@pytest.mark.parametrize("state, frames, signature", [
    ("R", "nvme_rdma_poll blk_hctx_poll blk_execute_rq", "CPU spins while the block layer polls"),
    ("R", "blk_execute_rq nvme_execute_rq", "CPU spins while the block layer polls"),
    ("R", "nvme_rdma_queue_rq blk_execute_rq", "CPU spins after drop on client"),
    ("D", "nvme_rdma_poll blk_hctx_poll blk_execute_rq", "CPU spins after drop on client")])
def test_polling_for_a_block_request_is_told_from_other_storms(judge, state, frames, signature):
    texts = ["rxe-fi: storm", f"rxe-fi: task {state} kworker/u4:1",
             *(f"rxe-fi: frame {name}+0x1/0x20" for name in frames.split()), DONE]
    assert [item.signature for item in judge(texts).failures] == [signature]


def test_a_step_cannot_speak_for_the_kernel_or_the_agent(judge):
    said = ["rxe-fi: | BUG: not really", "rxe-fi: | rxe-fi: hang run"]
    assert judge([*said, DONE]).verdict == "pass"


def test_a_signature_ignores_numbers_and_compiler_suffixes(judge):
    one, other = (judge([*texts, DONE]).failures for texts in
                  (warning(), warning(pid=991, offset="3f", suffix=".isra.0")))
    assert [item.signature for item in one] == [item.signature for item in other] == [
        "WARNING (count_t: went below N) in my_send"]


@pytest.mark.parametrize("name, shown", [
    ("my_ffff888009ca4000", "my_N"), ("9p-cache-12", "9p-cache-N"), ("my_3", "my_N"),
    ("my_ipv6", "my_ipv6")])
def test_a_signature_ignores_an_address_or_a_count_in_the_name_of_a_cache(judge, name, shown):
    said = f"BUG {name} (Not tainted): Objects remaining on __kmem_cache_shutdown()"
    assert [item.signature for item in judge([said, DONE]).failures] == [
        f"objects left in cache {shown}"]


@pytest.mark.parametrize("caller, end, found", [
    ("my_ulp", [DONE], ("out of memory after drop on client", "ulp")),
    ("my_ulp", ["Kernel panic - not syncing: System is deadlocked on memory"],
     ("out of memory after drop on client", "ulp")),
    ("ib_core", [DONE], ("out of memory", "device"))])
def test_running_out_of_memory_fails_the_one_who_asked_for_it(judge, caller, end, found):
    report = ["kworker/u4:1 invoked oom-killer: gfp_mask=0x2dc2(GFP_KERNEL), order=0", " <TASK>",
              " rxe_queue_init+0xcd/0x110 [rxe_fi]", f" my_connect+0x1/0x20 [{caller}]", " </TASK>"]
    assert [(item.signature, item.blame) for item in judge([*report, *end]).failures] == [found]


def test_blame(judge):
    signature = judge([*warning(), DONE]).failures[0].signature
    hang = ["rxe-fi: hang run", DONE]

    def blame(*args, **more):
        return judge(*args, **more).failures[0].blame

    assert blame([*warning(), DONE]) == "ulp"
    assert blame([*warning(), DONE], baseline=[signature]) == "baseline"
    assert blame([*warning(module="rxe_fi"), DONE]) == "device"
    after_a_leak = judge(["rxe-fi: leak client0 mr 1", *warning(module="rxe_fi"), DONE])
    assert [item.blame for item in after_a_leak.failures] == ["ulp", "ulp"]
    assert blame(hang) == "ulp"
    assert blame(hang, rule="cq_overflow:mode=fatal") == "fault"
    assert blame([*warning(), DONE], rule="cq_overflow:mode=fatal") == "ulp"


def test_after_a_bad_peer_wrong_data_is_no_failure_and_a_crash_or_a_leak_is(judge):
    wrong = ["rxe-fi: | data: a block differs", "rxe-fi: end verify 65", DONE]
    assert judge(wrong).verdict == "fail"
    excused = judge(wrong, rule="malform")
    assert excused.verdict == "pass" and "a block differs" in excused.notes[0]
    for texts in warning(), ["rxe-fi: leak client0 pd 1"]:
        assert [one.blame for one in judge([*texts, DONE], rule="malform").failures] == ["ulp"]


def test_a_failure_has_the_grade_of_the_least_real_fault_before_it(judge):
    def grade(*args, **more):
        return judge(*args, **more).failures[0].grade

    failing = [*warning(), DONE]
    assert grade(failing) == "hardware"
    assert grade(failing, rule="fail_verb:verb=post_send") == "contract"
    assert grade(failing, rule="corrupt:silent=1") == "beyond"
    assert grade([*warning(), HIT.format("corrupt"), DONE], rule="corrupt:silent=1",
                 fired=False) == "hardware"
    assert grade(failing, rule="corrupt:silent=1",
                 baseline=[judge(failing).failures[0].signature]) == "hardware"


def test_a_known_failure_is_shown_and_hides_no_other(judge):
    signature = judge([*warning(), DONE]).failures[0].signature
    accepted = judge([*warning(), DONE], accepted=[signature])
    assert (accepted.verdict, len(accepted.known)) == ("pass", 1)
    assert judge([*warning(), "rxe-fi: leak client0 mr 1", DONE],
                 accepted=[signature]).verdict == "fail"


def test_a_known_failure_that_ends_the_case_passes(judge):
    crash = ["BUG: kernel NULL pointer dereference, address: 0", "RIP: 0010:f+0x1/0x9 [my_ulp]",
             "Kernel panic - not syncing: Fatal exception"]
    assert [item.signature for item in judge(crash, end=End.RESET).failures] == [
        "NULL dereference in f"]
    assert judge(crash, end=End.RESET, accepted=["NULL dereference in f"]).verdict == "pass"


@pytest.mark.parametrize("texts, end", [
    (["Kernel panic - not syncing: sysrq triggered crash"], End.RESET), ([], End.RESET),
    ([], End.SPUN), ([], End.LOST), ([], End.PAUSED)])
def test_a_known_warning_excuses_no_guest_that_did_not_finish(judge, texts, end):
    accepted = ["WARNING (count_t: went below N) in my_send"]
    outcome = judge([*warning(), *texts], end=end, accepted=accepted)
    assert len(outcome.known) == 1 and outcome.verdict in ("fail", "error")


def test_a_steps_colours_do_not_reach_the_signature(judge):
    said = ["rxe-fi: | data: \x1b[31mblock 7\x1b[0m differs", "rxe-fi: end verify 65", DONE]
    assert judge(said).failures[0].signature == "block N differs after drop on client"


def test_it_says_when_lockdep_is_off(judge):
    outcome = judge(["WARNING: possible recursive locking detected", DONE])
    assert "switched lockdep off" in outcome.notes[0]
    assert not judge([*warning(), DONE]).notes


def checker(title, *lines):
    return [f"BUG: ulp_check: {title}", *(f"ulp_check: {line}" for line in lines),
            "ulp_check: end of report"]


def leaked(function, holder=""):
    held = [f"held by a leak from {holder}+0x1/0x9 [my_ulp]"] if holder else []
    return checker("memory leaked", f"1 from {function}+0x1/0x9 [my_ulp]", *held)


def freed(function):
    return checker(f"slab-use-after-free in {function}+0x1/0x9 [my_ulp]")


UNLOAD = "rxe-fi: begin unload", "rxe-fi: end unload 0"


@pytest.mark.parametrize("texts, bugs", [
    ([*freed("f"), *freed("g"), *warning(), "rxe-fi: hang run"],
     ["KASAN slab-use-after-free in f"]),
    ([*warning(), *freed("f")], ["WARNING (count_t: went below N) in my_send",
                                 "KASAN slab-use-after-free in f"]),
    ([*freed("f"), *leaked("g")], ["KASAN slab-use-after-free in f", "memory leaked from g"]),
    ([*leaked("f"), *leaked("g")], ["memory leaked from f", "memory leaked from g"]),
    ([UNLOAD[0], "rxe-fi: leak client0 mr 1", *leaked("f", holder="g"), *leaked("g"), UNLOAD[1],
      *warning(module="rxe_fi")], ["memory leaked from g"]),
    ([*leaked("f", holder="g")], ["memory leaked from f"])])
def test_what_follows_from_a_failure_is_no_bug_of_its_own(judge, texts, bugs):
    assert [one.signature for one in independent(judge([*texts, DONE]).failures)] == bugs
