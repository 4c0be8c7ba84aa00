# SPDX-License-Identifier: GPL-2.0
"""The loop of every search. Workers run the cases, and only the main thread learns from them."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from ..vm.kept import rewind
from .candidate import Candidate
from .queue import Queue

T = TypeVar("T")


class Workers:
    """
    Each of these threads keeps a QEMU. Unlike those of the standard library's pool they are
    daemons, so that an interrupted command need not wait for its cases.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self._tasks: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]
        self._tasks = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._idle = threading.Semaphore(0)

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        for _thread in self._threads:
            self._tasks.put(None)
        while self._threads and not error:
            self._threads.pop().join()

    def _work(self) -> None:
        while task := self._tasks.get():
            future, function = task
            try:
                result = function()
                self._idle.release()
                future.set_result(result)
            except BaseException as error:
                future.set_exception(error)
        rewind.discard()

    def submit(self, function: Callable[..., T], *arguments: object) -> "Future[T]":
        future: Future[T] = Future()
        self._tasks.put((future, lambda: function(*arguments)))
        if not self._idle.acquire(blocking=False) and len(self._threads) < self.count:
            self._threads.append(threading.Thread(target=self._work, daemon=True))
            self._threads[-1].start()
        return future


@dataclass(frozen=True)
class Limits:
    """No case starts after `seconds`, or after so many `cases` with faults have started."""

    seconds: float | None = None
    cases: int | None = None


class Objective(Protocol[T]):
    @property
    def is_answered(self) -> bool:
        ...

    def batch_size(self, first: Candidate) -> int:
        ...

    def examine(self, batch: list[Candidate]) -> T:
        """Runs the cases, in a worker."""

    def learn(self, examined: T) -> None:
        """Takes in what examine() has returned, and may add to the queue."""


def search(objective: Objective[T], candidates: Queue, workers: Workers, limits: Limits) -> None:
    deadline = time.monotonic() + (limits.seconds or float("inf"))
    room = limits.cases or 2**63
    running: dict[Future[T], list[Candidate]] = {}
    while True:
        while (len(running) < workers.count and room and time.monotonic() < deadline
               and not objective.is_answered
               and (batch := candidates.take(lambda one: min(objective.batch_size(one), room)))):
            running[workers.submit(objective.examine, batch)] = batch
            room -= sum(bool(one.faults) for one in batch)
        if not running:
            return
        future = wait(running, return_when=FIRST_COMPLETED).done.pop()
        objective.learn(future.result())
        candidates.finish(running.pop(future))
