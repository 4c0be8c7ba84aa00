# SPDX-License-Identifier: GPL-2.0
"""Telling the user, on standard error, what is taking time."""

import contextlib
import functools
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from tqdm import tqdm

from . import terminal

_QUIET_SECONDS = 2
_QUIET_RERUN_SECONDS = 8
_REMINDER_SECONDS = 60
_ESTIMATE_SECONDS = 30


def say(text: str) -> None:
    tqdm.write(f"rxe-fi: {terminal.plain(text)}", file=sys.stderr)


@functools.cache
def say_once(text: str) -> None:
    say(text)


class Cases:
    """A bar with an estimate on a terminal, and elsewhere a line now and then."""

    def __init__(self, text: str, seconds: float | None, most: int | None) -> None:
        """The search ends after `seconds`, or after the `most` cases, if it has such a limit."""
        self._seconds, self._most = seconds, most
        self._bar: "tqdm[Any]" = tqdm(total=0, desc=text, unit="case", leave=False, smoothing=0.05,
                                      disable=not sys.stderr.isatty())
        self._started = self._said = time.monotonic()
        self._done = 0

    def __enter__(self) -> "Cases":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def add(self, finished: int, left: int) -> None:
        now = time.monotonic()
        self._done += finished
        if not self._done:
            self._started = now
            return
        pace = max(now - self._started, 1e-3) / self._done
        if self._seconds:
            left = min(left, max(0, round((self._started + self._seconds - now) / pace)))
        if self._most:
            left = min(left, max(0, self._most - self._done))
        self._bar.total = self._done + left
        self._bar.update(finished)
        if not sys.stderr.isatty() and now - self._said >= _ESTIMATE_SECONDS:
            self._said = now
            say(f"{self._done} of {self._done + left} cases, about {left * pace / 60:.0f} min left")


@contextlib.contextmanager
def step(text: str, quiet_seconds: float = _QUIET_SECONDS) -> Iterator[None]:
    """A running clock on a terminal, and elsewhere a line now and then."""
    done = threading.Event()
    started = time.monotonic()

    def tick() -> None:
        if sys.stderr.isatty():
            with tqdm(desc=f"rxe-fi: {terminal.plain(text)}", bar_format="{desc} [{elapsed}]",
                      leave=False) as line:
                while not done.wait(0.5):
                    line.refresh()
        elif not done.wait(quiet_seconds):
            say(text)
            while not done.wait(_REMINDER_SECONDS):
                say(f"{text} ({time.monotonic() - started:.0f} s so far)")

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def rerun(text: str) -> contextlib.AbstractContextManager[None]:
    """For the further runs of a case within a search, during which its count stands still."""
    return step(text, _QUIET_RERUN_SECONDS)
