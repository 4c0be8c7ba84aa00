# SPDX-License-Identifier: GPL-2.0
"""A rig: one workload on one kernel, built and ready to run cases."""

import dataclasses
import functools
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .. import x86
from ..build import cache, checker, guest_packages, module_build, programs
from ..build import symbols
from ..build.archive import Files
from ..build.module_library import Library, guest_path
from ..build.places import fit
from ..errors import UserError
from ..protocol.script import Op
from ..protocol.transcript import End, Transcript, read_records
from ..spec import case as cases, known, rules, textfile, workload as workloads
from ..spec.case import Case
from ..spec.workload import Module, Workload
from ..verdict import console, judge, trace
from ..verdict.result import Result
from ..vm import mailbox, network
from ..vm.sealed import KMEMLEAK_ON, Guest
from . import blind_spots, pcap
from .modules import Modules, Target

GCOV = "/sys/kernel/debug/gcov"

_TIMELINE_TRACEPOINTS = ("inject", "cm", "qp_error", "wc_error", "async_event")
# Tracing every event makes a case this many times as long.
_CENSUS_COST = 4
# The steps between one snapshot and the next.
_STAGES = (("load",), ("setup",), ("run",), ("idle", "recover", "verify"))


def load_ops(library: Library, modules: Sequence[Module]) -> list[Op]:
    parameters = {module.name: module.parameters for module in modules}
    return [("insmod", guest_path(name), parameters.get(name, ""))
            for name in library.closure(parameters)]


MOUNT_CONFIGFS: Op = ("must", "exec", "60", "mount", "-t", "configfs", "none", "/sys/kernel/config")


def _workload_file(path: Path) -> Path | bytes:
    """A shell would take a carriage return or a byte order mark as part of a word."""
    return textfile.contents(path).encode() if path.suffix == ".sh" else path


def write_files(case: Case, result: Result, folder: Path) -> None:
    """The log, the trace and any packets."""
    folder.mkdir(parents=True, exist_ok=True)
    result.log = folder / "log"
    result.log.write_bytes(result.text)
    with (folder / "trace").open("w") as file:
        file.writelines(f"{event}\n" for event in result.events if event.name != "rxe_fi_packet")
    if case.pcap:
        (folder / "packets.pcapng").write_bytes(pcap.encode(result.events))


class Rig(Modules):
    def __init__(self, target: Target, workload: Workload, listed: known.Known = known.Known(),
                 excuses_stock_bugs: bool = True) -> None:
        super().__init__(target, workload)
        self.known = known.Excused(listed, self.source_text if excuses_stock_bugs else None)
        self._lock = threading.Lock()
        self._guests: dict[bool, list[Guest]] = {}
        self._baselines: dict[Case, frozenset[str]] = {}
        self._plain_times: list[int | None] = []     # the one, once it is known

    @functools.cached_property
    def files(self) -> Files:
        load = self.workload
        view = guest_packages.view(*load.packages)
        files: Files = {**programs.tool("ip", view), **self.library.files(
            module.name for module in (*self.resident, *load.ulps))}
        for name in load.tools:
            files.update(programs.tool(name, view))
        for path in load.host_paths:
            files.update(programs.in_place(path, view))
        for program in load.programs:
            files.update(programs.with_libraries(program.name, programs.build(program, view), view))
        if load.is_resident:
            files.update(programs.for_resident_shell())
        for path in filter(Path.exists, (load.folder / "steps.sh", *load.files)):
            files[f"/workload/{path.name}"] = _workload_file(path)
        return files

    def driver_settings(self) -> list[Op]:
        wanted = {"finite_retries": True, "strict": self.target.strict,
                  "count_dma": blind_spots.can_count_dma(self.kernel)}
        return [("write", f"{cases.CONFIGFS}/{name}", "1") for name, on in wanted.items() if on]

    def preparation(self, sides: Sequence[str] = network.SIDES) -> Iterator[Op]:
        """From a booted guest with our files to one that is ready for the `load` step."""
        load = self.workload
        yield from load_ops(self.library, self.resident)
        if self._is_checked:
            yield ("write", f"{checker.PARAMETERS}/outbox",
                   hex(x86.MAILBOX_ADDRESS + mailbox.OUTBOX))
        yield MOUNT_CONFIGFS
        yield from self.driver_settings()
        yield from network.ops(self.kernel, load.paths, sides)
        # The log's clock. A trace that a crash dumps counts from this write.
        yield ("write", f"{cases.TRACING}/trace_clock", "perf")
        yield ("write", "/dev/kmsg", trace.STARTED)
        yield from map(cases.enable_tracepoint, _TIMELINE_TRACEPOINTS)
        yield ("write", "/proc/sys/kernel/ftrace_dump_on_oops", "1")
        # A task may block for as long as a fault lasts, and one recovery limit more.
        yield ("write", "/proc/sys/kernel/hung_task_timeout_secs", str(3 * load.recovery),
               "optional")
        # Each time that an idle guest wakes up costs the host as much as an I/O.
        yield ("write", "/proc/sys/vm/compaction_proactiveness", "0", "optional")
        yield ("write", "/proc/sys/vm/stat_interval", "120", "optional")
        # The kernel finishes calibrating its clock about a second after it boots.
        yield ("wait", "1000")
        yield ("write", "/proc/sys/kernel/print-fatal-signals", "1")
        has_unchecked = any(module.name in self._unchecked_modules for module in load.ulps)
        linger = load.recovery if has_unchecked else 0
        yield ("limit", *(str(seconds * 1000) for seconds in (load.recovery, load.idle, linger)))
        if programs.POSTS in self.files:
            yield ("setenv", "LD_PRELOAD", programs.POSTS)
        for name, value in load.env.items():
            yield ("setenv", name, value)
        if load.is_resident:
            yield ("resident", " ".join(load.residents))
        parameters = {module.name: module.parameters for module in load.ulps}
        for name in self.ulps:
            yield ("ulp", name, guest_path(name), parameters.get(name, ""))

    @property
    def key(self) -> str:
        """Changes with anything that is in the guest."""
        return self.guests()[0].key

    @property
    def build_key(self) -> str:
        """Changes with the kernel, the patches and the workload, and not with the host."""
        load = self.workload
        sources = [path for program in load.programs for path in program.sources]
        return cache.key([
            self.kernel.source_key(*load.sources),
            *(patch.text for patch in (*self._patches, *self._own_patches)),
            str(self._is_checked), *(["strict"] if self.target.strict else []),
            load.folder / "manifest", load.folder / "steps.sh", *load.files, *sources,
            *(path for folder in load.kbuilds
              for path in module_build.own_files(folder, load.commands.get(folder, "")))])

    @functools.cached_property
    def impossible_variants(self) -> dict[str, str]:
        """Those that a search has to leave out, each with a module that the kernel lacks."""
        load = self.workload
        return {name: module.name for name in ([] if load.variant else load.variants)
                for module in workloads.read(load.folder, name).modules
                if not self.library.has(module.name)}

    def blind_spots(self, kmemleak: bool) -> list[str]:
        return [*blind_spots.of(self.kernel, self._unchecked_modules,
                                self.workload.unordered if self._is_checked else [], kmemleak),
                *(f"the variant {name}, since the kernel lacks {module}"
                  for name, module in self.impossible_variants.items())]

    @property
    def has_kmemleak(self) -> bool:
        return self.kernel.has("DEBUG_KMEMLEAK")

    def guests(self, kmemleak: bool = False) -> list[Guest]:
        """The guest before `load`, and then after each of _STAGES."""
        if kmemleak and not self.has_kmemleak:
            raise UserError(f"{self.kernel.name} lacks CONFIG_DEBUG_KMEMLEAK; use --kernel debug")
        with self._lock:
            if kmemleak not in self._guests:
                self._guests[kmemleak] = self._chain(kmemleak)
            return self._guests[kmemleak]

    def _chain(self, kmemleak: bool) -> list[Guest]:
        """The ULP's modules come last, so that all builds of the ULP share the prepared guest."""
        name, ulps = self.workload.name, set(map(guest_path, self.ulps))
        words = self.boot_words
        ops = [*self.preparation(), ("write", f"{cases.CONFIGFS}/lazy_icrc", "1")]
        if kmemleak:
            words, ops = (*words, KMEMLEAK_ON), [("write", cases.KMEMLEAK, "scan=off"), *ops]
        prepared = Guest(self.kernel, self.target.cpus, words).then(
            f"preparing a guest for {name}", ops,
            {path: file for path, file in self.files.items() if path not in ulps})
        modules = {path: file for path, file in self.files.items() if path in ulps}
        chain = [prepared.then(f"giving the guest the modules of {name}", [], modules)]
        for number, stage in enumerate(_STAGES):
            earlier, files = (chain[-1], {}) if number else (prepared, modules)
            chain.append(earlier.then(f"taking {name} through {stage[0]}", map(cases.step, stage),
                                      files))
        return chain

    def _at(self, rule: rules.Rule) -> str:
        try:
            if not self.checked_modules:
                raise ValueError("it needs the checker, and so a ULP that is built from source"
                                 if self.target.checker else "it does not go with --no-checker")
            if "at" not in rule.settings:
                return ""
            found = self.places.find(rule.settings["at"], rule.is_of_allocations)
            if not fit(found):
                raise ValueError(f"{rule.settings['at']} stands for {len(found)} places, which is "
                                 f"too many; one of them is {found[0]}")
            return ",".join(map(str, found))
        except ValueError as error:
            raise UserError(f'rule "{rule}" can never match: {error}') from None

    def resolve(self, case: Case, ops: Iterable[Op]) -> list[Op]:
        """With the places of the case's rules in the form that the module takes."""
        values = {f"{cases.CONFIGFS}/{rule.directory}/at": self._at(rule)
                  for rule in case.rules if rule.is_in_ulp}
        return [(*op[:2], values[op[1]]) if op[0] == "write" and op[1] in values else op
                for op in ops]

    def _plain_time(self, warm: bool) -> int | None:
        """The guest's CPU milliseconds from `load` to `verify` with no fault, if it gets there."""
        guest = self.guests()[2]

        def measure() -> int | None:
            ops = [*(cases.step(name) for stage in _STAGES[2:] for name in stage), ("snapshot",)]
            output = guest.run_warm(ops) if warm else guest.run(ops)
            if output.end is End.LOST:
                raise UserError(f"{output.error}, while {self.workload.name} ran without a fault")
            lines = console.parse(output.log)
            times = [int(rest) for _, _, rest in console.facts(lines, "worked")]
            # The agent says so at each snapshot: when booted, prepared, loaded and set up, and now.
            return times[-1] - times[1] if len(times) == 5 else None

        if not self._plain_times:
            self._plain_times = [cache.value("plain-time", [guest.key], "timing the workload",
                                             measure)]
        return self._plain_times[0]

    def _storm_limit(self, case: Case, warm: bool) -> list[Op]:
        """A scenario says itself how much the guest is to do, and so does a long idle step."""
        if not case.rules or case.scenario or case.kmemleak or case.idle:
            return []
        if (time := self._plain_time(warm)) is None:
            return []
        return [("plain-time", str(time * (_CENSUS_COST if case.census or case.pcap else 1)))]

    def script(self, case: Case, warm: bool = False) -> tuple[Guest, list[Op]]:
        """The latest guest that the case can start from, and what is left to do."""
        rules.check_devices(case.rules, self.workload.devices)
        ops = case.steps(self.target.diagnostics)
        guest, *later = self.guests(case.kmemleak)
        allowed = case.latest_start()
        for following, stage in zip(later, _STAGES):
            count = len(stage)
            if count > allowed or ops[:count] != list(map(cases.step, stage)):
                break
            guest, ops, allowed = following, ops[count:], allowed - count
        first = [*self._storm_limit(case, warm), *case.preamble()]
        if case.census and self._is_checked:
            first.append(("write", f"{checker.PARAMETERS}/census", "1"))
        if "RXE_FI_GCOV" in module_build.driver_variables():
            first.append(("collect-at-end", GCOV))
        return guest, self.resolve(case, [*first, *ops, *case.ending(self.unloaded_last)])

    def _output(self, case: Case, warm: bool) -> Transcript:
        guest, ops = self.script(case, warm)
        return guest.run_warm(ops) if warm else guest.run(ops)

    def _log(self, output: Transcript) -> bytes:
        """With file and line for the frames of the ULP and of programs."""
        text = symbols.annotate(output.log.decode(errors="replace").replace("\r", ""), None,
                                lambda _: self._ulp_modules)
        return symbols.annotate_programs(text, self.files).encode()

    def baseline(self, case: Case, warm: bool = False) -> frozenset[str]:
        """The signatures with which the same run fails without its faults."""
        plain = Case(seed=case.seed, kmemleak=case.kmemleak, abandon=case.abandon, idle=case.idle)
        if plain not in self._baselines:
            output = self._output(plain, warm)
            failures = judge.failures(output, plain, console.parse(self._log(output)))
            self._baselines[plain] = frozenset(failure.signature for failure in failures)
        return self._baselines[plain]

    def judge(self, case: Case, output: Transcript, folder: Path | None, warm: bool = False
              ) -> Result:
        """Also leaves the log and the trace in `folder`."""
        log = self._log(output)
        result = judge.judge(output, case, self.known, lambda: self.baseline(case, warm),
                             console.parse(log))
        result.warnings += self.known.warnings(failure.signature for failure in result.failures)
        result.workload, result.observed = self.workload.name, read_records(output.outbox)
        result.unchecked += self.blind_spots(case.kmemleak)
        result.text = log
        if not (case.rules or case.scenario):
            self._baselines[case] = frozenset(
                failure.signature for failure in (*result.failures, *result.known))
        if folder:
            write_files(case, result, folder)
        return result

    def complete(self, case: Case) -> Case:
        """With its scenario's rules, which depend on --diagnostics."""
        if not case.scenario:
            return case
        return dataclasses.replace(case, rules=case.scenario.rules(self.target.diagnostics))

    def run(self, case: Case, folder: Path | None = None, warm: bool = False) -> Result:
        """Runs a case in a sealed guest, and leaves its log and trace in `folder`."""
        case = self.complete(case)
        return self.judge(case, self._output(case, warm), folder, warm)
