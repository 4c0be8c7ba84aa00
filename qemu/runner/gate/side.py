# SPDX-License-Identifier: GPL-2.0
"""One workload on the old code or on the new, and the cases that have run on it."""

import contextlib
import dataclasses
import functools
import os
import pickle
import shutil
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

from .. import paths
from ..build import cache, module_build
from ..run.modules import Target
from ..spec.workload import Workload
from ..sweep import plan, store
from ..sweep.job import Job
from ..sweep.subject import Subject
from ..sweep.trial import Trial
from ..verdict import judge
from ..verdict.failure import Failure
from . import survey as surveys
from .probes import Probes, union
from .statements import Source
from .survey import Survey

T = TypeVar("T")


@dataclass(frozen=True)
class Seen:
    """What is kept of a case."""

    job: Job
    arcs: int
    failures: tuple[Failure, ...]
    record: store.Record
    is_whole: bool = True       # the checker had room for all of it
    is_lost: bool = False       # the host ended it


@dataclass(frozen=True)
class Bench:
    """What all sides share. Each of the pool's threads keeps a QEMU."""

    pool: Executor
    out: Path
    seed: int
    on_case: Callable[[], object]


@functools.cache
def _runner_key() -> str:
    """Of all the code that has a say in what is kept."""
    top = Path(__file__).parents[1]
    patterns = ("gate/side", "gate/survey", "gate/probes", "sweep/*", "run/*", "verdict/*",
                "spec/*", "protocol/*", "build/*", "vm/*", "vm/kept/*")
    sources = sorted(path for pattern in patterns for path in top.glob(f"{pattern}.py"))
    return cache.key([*sources, paths.ROOT / "configfs-schema/rxe_fi.yaml"])


class Side:
    def __init__(self, bench: Bench, target: Target, load: Workload, is_kept: bool) -> None:
        """Cases repeat exactly, so with `is_kept` one that the cache has is not run again."""
        self.bench, self.load, self._is_kept = bench, load, is_kept
        self.subject = Subject(target, load, bench.seed, plan.Scope(), excuses_stock_bugs=False)
        self.rig = self.subject.rig(target.cpus)
        self.probes = Probes(self.subject.code)
        self.seen: dict[str, Seen] = {}
        self._surveys: dict[str, Survey] = {}

    def base(self, variant: str = "") -> Job:
        return dataclasses.replace(self.subject.baseline_job, census=False, variant=variant)

    @functools.cached_property
    def headers(self) -> list[Source]:
        """Those of the kernel's source that our builds have a copy of."""
        return [Source(str(path), path.read_text(errors="replace"))
                for build in self.rig.built if build != self.rig.driver
                for path in sorted(build.rglob("*.h"))
                if module_build.has_read(build, str(path.relative_to(build)))]

    @property
    def covered(self) -> int:
        return union(seen.arcs for seen in self.seen.values())

    def plainness(self, seen: Seen) -> tuple[object, ...]:
        job = seen.job
        return (job.seed != self.bench.seed, len(job.faults), not seen.record.fired, job.abandon,
                bool(job.variant))

    def reaching(self, arcs: int) -> list[Seen]:
        return sorted((seen for seen in self.seen.values() if seen.arcs & arcs), key=self.plainness)

    def _kept(self, job: Job, what: str, extract: Callable[[Trial], T]) -> T:
        def make() -> T:
            scratch = Path(tempfile.mkdtemp(dir=self.bench.out / store.WORK))
            made = extract(self.subject.run(job, scratch, warm=True))
            shutil.rmtree(scratch)
            self.bench.on_case()
            return made

        if not self._is_kept:
            return make()
        key = cache.key([self.subject.rig_for(job).key, _runner_key()])
        with cache.locked(f"cases-{key}", "using the cache") as folder:
            folder.mkdir(exist_ok=True)
        path = folder / f"{job.id}.{what}"
        with contextlib.suppress(OSError):
            data = path.read_bytes()
            if data[:16] == cache.key([data[16:]]).encode():
                return cast(T, pickle.loads(data[16:]))
        made = make()
        if not (isinstance(made, Seen) and made.is_lost):
            with contextlib.suppress(OSError), tempfile.NamedTemporaryFile(
                    dir=folder, delete=False) as draft:
                data = pickle.dumps(made)
                draft.write(cache.key([data]).encode() + data)
                os.replace(draft.name, path)
        return made

    def _submit(self, job: Job, what: str, extract: Callable[[Trial], T]) -> "Future[T]":
        return self.bench.pool.submit(lambda: self._kept(job, what, extract))

    def _see(self, trial: Trial) -> Seen:
        return Seen(trial.job, self.probes.measure(trial.result.observed), tuple(
            dataclasses.replace(failure, detail="") for failure in trial.result.failures),
            trial.record, judge.OUT_OF_ROOM not in trial.result.unchecked, trial.result.is_lost)

    def start(self, jobs: Iterable[Job]) -> Callable[[], list[Seen]]:
        """Returns what waits for them."""
        jobs = list(jobs)
        futures = {id_: self._submit(job, "seen", self._see)
                   for id_, job in {job.id: job for job in jobs}.items() if id_ not in self.seen}

        def wait() -> list[Seen]:
            self.seen.update((id_, future.result()) for id_, future in futures.items())
            if not self.probes.normal and self.base().id in self.seen:
                self.probes.normal = self.seen[self.base().id].arcs
            return [self.seen[job.id] for job in jobs]

        return wait

    def run(self, jobs: Iterable[Job]) -> list[Seen]:
        return self.start(jobs)()

    def survey(self, job: Job) -> Survey:
        if job.id not in self._surveys:
            self._surveys[job.id] = self._submit(dataclasses.replace(job, census=True), "survey",
                                                 surveys.of).result()
        return self._surveys[job.id]
