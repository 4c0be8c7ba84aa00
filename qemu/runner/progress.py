# SPDX-License-Identifier: GPL-2.0
"""Telling the user, on standard error, what is taking time."""

import contextlib
import functools
import itertools
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from tqdm import tqdm

from . import terminal

_QUIET_SECONDS = 2
_REMINDER_SECONDS = 60


def say(text: str) -> None:
    tqdm.write(f"rxe-fi: {terminal.plain(text)}", file=sys.stderr)


@functools.cache
def say_once(text: str) -> None:
    say(text)


def bar(total: int, text: str) -> "tqdm[Any]":
    """A bar with an estimate, shown only on a terminal."""
    return tqdm(total=total, desc=text, unit="case", leave=False, smoothing=0.05,
                disable=not sys.stderr.isatty())


@contextlib.contextmanager
def counter(text: str) -> Iterator[Callable[[], None]]:
    """For cases whose number is not known. Without a terminal, a line now and then."""
    count, said = itertools.count(1), time.monotonic()

    def add() -> None:
        nonlocal said
        done = next(count)
        shown.update()
        if not sys.stderr.isatty() and time.monotonic() - said >= _REMINDER_SECONDS:
            said = time.monotonic()
            say(f"{text}: {done} cases so far")

    with bar(0, text) as shown:
        yield add


@contextlib.contextmanager
def step(text: str) -> Iterator[None]:
    """A running clock on a terminal, and elsewhere a line now and then."""
    done = threading.Event()
    started = time.monotonic()

    def tick() -> None:
        if sys.stderr.isatty():
            with tqdm(desc=f"rxe-fi: {terminal.plain(text)}", bar_format="{desc} [{elapsed}]",
                      leave=False) as line:
                while not done.wait(0.5):
                    line.refresh()
        elif not done.wait(_QUIET_SECONDS):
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
