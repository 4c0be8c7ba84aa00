# SPDX-License-Identifier: GPL-2.0
"""An executor without guests. Its ULP is a small program that the host's compiler builds."""

import re
import subprocess
from types import SimpleNamespace

from runner.coverage.code import Code
from runner.coverage.statements import Statements
from runner.search import plan
from runner.search.candidate import Candidate, stable_hash
from runner.search.census import Census
from runner.search.executor import Executor, Rounds
from runner.search.outcome import RECOVERY, Outcome
from runner.search.store import Store
from runner.verdict.console import Line
from runner.verdict.failure import FROM, Failure, Signature

FILE = "net/ulp.c"
OTHERS = 24
ULP = """int call(const char *verb, const char *stack);
void get(const char *function), put(const char *function), say(const char *format, int value);
extern int never;
""" + "".join(f"""
int other{number}(void)
{{
    return call("alloc_mr", "other{number}@u");
}}
""" for number in range(OTHERS)) + """
int make_queue(void)
{
    int err;

    get("make_queue");
    err = call("create_cq", "make_queue@u,connect_it@u");
    if (err) {
        say("cannot make the queue: %d", err);
        put("make_queue");
        return err;
    }
    return 0;
}

int connect_it(void)
{
    if (never)
        say("this never happens", 1);
    if (make_queue())
        return -1;
    if (call("create_qp", "connect_it@u"))
        goto undo;
    put("make_queue");
    return 0;
undo:
    put("make_queue"); /* undo */
    return -1;
}

int set_up(void)
{
    return """ + " || ".join(f"other{number}()" for number in range(OTHERS)) + """ || connect_it();
}
"""
# Its arguments are the span of the counters and, for each fault, a verb, a caller and an errno.
MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int set_up(void), never;
static char **faults;
int call(const char *verb, const char *stack)
{
    fprintf(stderr, "call %s %s\n", verb, stack);
    for (char **fault = faults; *fault; fault += 3)
        if (!strcmp(fault[0], verb) && strstr(stack, fault[1]))
            return fprintf(stderr, "hit\n"), -atoi(fault[2]);
    return 0;
}
void get(const char *function) { fprintf(stderr, "get %s\n", function); }
void put(const char *function) { fprintf(stderr, "put %s\n", function); }
void say(const char *format, int value) { fprintf(stderr, format, value); fputc('\n', stderr); }
int main(int argc, char **argv)
{
    faults = argv + 3;
    set_up();
    fwrite((void *)atol(argv[1]), 1, atol(argv[2]), stdout);
    fflush(stdout);
    _Exit(0);
}
"""
ERRNOS = {"ENOMEM": 12, "EINVAL": 22, "ETIMEDOUT": 110, "0": 0}


class Build:
    def __init__(self, folder, text):
        self.folder, self.text = folder, text
        (folder / "net").mkdir(parents=True)
        for name, content in (FILE, text), ("main.c", MAIN), ("built-in", str(folder)):
            (folder / name).write_text(content)
        self.run("gcc", "-O2", "-fno-inline", "-fno-pic", "--coverage", "-c", FILE)
        self.run("gcc", "-no-pie", "ulp.o", "main.c", "-lgcov", "-o", "program")
        spans = [(int(start, 16), int(start, 16) + int(size, 16)) for start, size in re.findall(
            r"(\w+) (\w+) b __gcov0\.", self.run("nm", "-S", "program").stdout.decode())]
        self.span = min(spans)[0], max(spans)[1] - min(spans)[0]
        self.code = Code((("ulp", folder / "program"),))

    def run(self, *words):
        return subprocess.run(list(map(str, words)), cwd=self.folder, check=True,
                              capture_output=True)


class FakeExecutor(Executor):
    """`guests` has the candidates of each guest that it would have run."""

    has_kmemleak = False
    statements = None

    def __init__(self, build, store, excused=()):
        super().__init__(Candidate("fake", (), 0, 1), [], Store(store))
        self._build, self._excused = build, excused
        self.statements = Statements(build.code, {})
        self.guests = []

    @property
    def cases(self):
        return [case for guest in self.guests for case in guest if case.faults]

    def devices(self, variant):
        return ["client0"]

    def command(self, candidate):
        return " ".join(["run", *candidate.rules])

    def _key(self, candidate):
        return candidate.id

    def _is_excused(self, failure):
        return failure.signature in self._excused

    def _outcome(self, case, **more):
        settings = [dict(fault.settings) for fault in case.faults if fault.kind == "fail_verb"]
        done = self._build.run("./program", *self._build.span, *(
            word for one in settings if "nth" not in one
            for word in (one.get("verb"), f"{one.get('caller', '')}@",
                         ERRNOS[one.get("errno", "ENOMEM")])))
        lines = done.stderr.decode().splitlines()
        leaks = {line[4:] for line in lines
                 if line.startswith("get") and lines.count(line) > lines.count(f"put {line[4:]}")}
        events = [{"type": "verb", "dev": "client0", "ulp": "u", "verb": verb, "stack": stack}
                  for _, verb, stack in (line.split() for line in lines if line[:4] == "call")]
        censuses = {phase: Census(events if phase == "setup" else [])
                    for phase in (*plan.PHASES, RECOVERY)}
        failures = tuple(Failure("leaks", Signature("memory leaked", name, FROM), grade=case.grade,
                                 blame="ulp" if case.faults else "baseline") for name in leaks)

        def save(folder):
            folder.mkdir(parents=True)
            return {failure.signature: "" for failure in failures}

        fired = lines.count("hit") >= len(case.faults)
        return Outcome(case, failures, self._build.code.arcs_of({"counters ulp": done.stdout}),
                       fired=fired, is_tested=fired, digest=stable_hash(lines), work=0.5,
                       censuses=censuses if case.census else {}, **more,
                       evidence=SimpleNamespace(lines=[Line(0, line) for line in lines], save=save))

    def _run_case(self, candidate, in_new_qemu):
        self.guests.append([candidate])
        return self._outcome(candidate)

    def _run_rounds(self, batch):
        """A leak shows only at the end, and so in no round."""
        self.guests.append(list(batch))
        failures = tuple(one for case in batch for one in self._outcome(case).failures)
        return Rounds([Outcome(**vars(self._outcome(case, is_batched=True)) | {
            "failures": failures}) for case in batch], None)
