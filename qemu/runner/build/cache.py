# SPDX-License-Identifier: GPL-2.0
"""
The cache of everything that is fetched, built or booted.

An entry is a folder named after all that went into it. It counts only if it has a seal that
lists its files' sizes and times, so one that was left half made, or changed later, is made again.
"""

import contextlib
import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from .. import progress
from ..errors import UserError

Part = str | bytes | int | Path

_SEAL = ".seal"
_IN_USE_SECONDS = 600


def root() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("RXE_FI_CACHE") or Path(base, "rxe-fi")).absolute()


def _bytes(part: Part) -> bytes:
    if isinstance(part, Path):
        with part.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    return part if isinstance(part, bytes) else os.fsencode(str(part))


def key(parts: Iterable[Part]) -> str:
    """A Path stands for the file's contents."""
    return hashlib.sha256(b"\0".join(map(_bytes, parts))).hexdigest()[:16]


def fingerprint(folder: Path) -> str:
    """Changes when a file below `folder` does. Hidden files do not count."""
    digest = hashlib.sha256()
    pending = [str(folder)]
    start = len(pending[0])
    while pending:
        with os.scandir(pending.pop()) as listing:
            for item in sorted(listing, key=lambda item: item.name):
                if item.name[0] == "." or item.name == "__pycache__":
                    continue
                if item.is_dir(follow_symlinks=False):
                    pending.append(item.path)
                else:
                    stat = item.stat(follow_symlinks=False)
                    line = f"{item.path[start:]} {stat.st_size} {stat.st_mtime_ns}\n"
                    digest.update(os.fsencode(line))
    return digest.hexdigest()


@contextlib.contextmanager
def locked(name: str, text: str) -> Iterator[Path]:
    """The path of `name` in the cache, for one thread of one process at a time."""
    locks = root() / "locks"
    try:
        locks.mkdir(parents=True, exist_ok=True)
        lock = (locks / name).open("a")
    except OSError as error:
        raise UserError(f"cannot use the cache in {root()}: {error.strerror}; "
                        "RXE_FI_CACHE names another place") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            with progress.step(f"waiting for another command that is {text}"):
                fcntl.flock(lock, fcntl.LOCK_EX)
        # After an interruption the lock lasts until all that host.make() has started is gone.
        os.set_inheritable(lock.fileno(), True)
        yield root() / name
        fcntl.flock(lock, fcntl.LOCK_UN)


def is_sealed(folder: Path) -> bool:
    try:
        return (folder / _SEAL).read_bytes() == fingerprint(folder).encode()
    except OSError:
        return False


def seal(folder: Path) -> None:
    (folder / _SEAL).write_text(fingerprint(folder))


@contextlib.contextmanager
def changing(folder: Path) -> Iterator[None]:
    """For a locked folder that make updates in place, and so can take up after an interruption."""
    if (folder / _SEAL).exists() and not is_sealed(folder):
        progress.say(f"{folder} is damaged; making it again")
        shutil.rmtree(folder)
    folder.mkdir(exist_ok=True)
    (folder / _SEAL).unlink(missing_ok=True)
    yield
    seal(folder)


def has(name: str, parts: Iterable[Part]) -> bool:
    return is_sealed(root() / f"{name}-{key(parts)}")


def entry(name: str, parts: Iterable[Part], text: str, make: Callable[[Path], None],
          resumes: bool = False) -> Path:
    """The entry for `parts`. If it is missing, `make` fills its folder while `text` is shown."""
    name = f"{name}-{key(parts)}"
    folder = root() / name
    _mark_used(folder)
    if not is_sealed(folder):
        with locked(name, text):
            if not is_sealed(folder):
                try:
                    with changing(folder), progress.step(text):
                        if not resumes:
                            shutil.rmtree(folder)
                            folder.mkdir()
                        make(folder)
                except BaseException:
                    if not resumes:
                        shutil.rmtree(folder, ignore_errors=True)
                    raise
            _mark_used(folder)
    return folder


def _mark_used(folder: Path) -> None:
    with contextlib.suppress(OSError):
        os.utime(folder / _SEAL)


def _remove_if_unused(folder: Path) -> None:
    """A user marks the seal and then reads it, with no lock. So take it away before looking."""
    aside = folder / f"{_SEAL}.aside"
    with contextlib.suppress(FileNotFoundError):
        (folder / _SEAL).rename(aside)
        if aside.stat().st_mtime < time.time() - _IN_USE_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
        else:
            aside.rename(folder / _SEAL)


def prune(name: str, keep: int) -> None:
    """Removes the entries of one name, but for the `keep` last used and any used just now."""
    used = []
    for path in root().glob(f"{name}-*/{_SEAL}"):
        with contextlib.suppress(OSError):
            used.append((path.stat().st_mtime, path))
    for when, path in sorted(used, reverse=True)[keep:]:
        if when < time.time() - _IN_USE_SECONDS:
            with locked(path.parent.name, "using the cache") as folder:
                _remove_if_unused(folder)


def names() -> list[str]:
    """Every entry has a lock, which tells it from what else is in a folder that the user named."""
    return sorted(lock.name for lock in root().glob("locks/*") if (root() / lock.name).is_dir())


def remove(name: str) -> None:
    with locked(name, "using the cache") as folder:
        # Should this be interrupted, what is left reads as damaged, not as a build to take up.
        with contextlib.suppress(OSError):
            (folder / _SEAL).write_text("")
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(folder)
