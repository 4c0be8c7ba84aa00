# SPDX-License-Identifier: GPL-2.0
"""
The cache of everything that is fetched, built or booted.

An entry is a folder named after all that went into it. It counts only if it has a seal that
lists its files' sizes and times, so one that was left half made, or changed later, is made again.
When the cache outgrows its limit, the entries go that were used longest ago.
"""

import contextlib
import fcntl
import functools
import hashlib
import os
import pickle
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar, cast

from .. import progress
from ..errors import UserError

Part = str | bytes | int | Path
T = TypeVar("T")

_SEAL = ".seal"
_DEFAULT_GIB = "20"
_SNAPSHOT = "snapshot-"
_SNAPSHOTS_SHARE = 3    # one part in so many
# A long gate makes hundreds. Each case asks for its snapshot anew, so only the latest have to stay.
_CLAIMED_SNAPSHOTS = 48
# To add up all entries takes a while, so a command does that again only once it has added one part
# in so many of the limit.
_SLACK = 40
# A zip file keeps times in steps of two seconds.
_ARCHIVE_TICK_NS = 2 * 10**9

_added: dict[Path, int] = {}


def root() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("RXE_FI_CACHE") or f"{base}/rxe-fi").absolute()


def _bytes(part: Part) -> bytes:
    if isinstance(part, Path):
        with part.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    return part if isinstance(part, bytes) else os.fsencode(str(part))


def key(parts: Iterable[Part]) -> str:
    """A Path stands for the file's contents."""
    return hashlib.sha256(b"\0".join(map(_bytes, parts))).hexdigest()[:16]


def files(folder: Path, with_hidden: bool = False) -> Iterator[tuple[str, "os.DirEntry[str]"]]:
    """Each file and link below `folder`, with its name from there. No hidden folder is entered."""
    pending = [str(folder)]
    start = len(pending[0]) + 1
    while pending:
        with os.scandir(pending.pop()) as listing:
            for item in sorted(listing, key=lambda item: item.name):
                if not item.is_dir(follow_symlinks=False):
                    if with_hidden or item.name[0] != ".":
                        yield item.path[start:], item
                elif item.name[0] != "." and item.name != "__pycache__":
                    pending.append(item.path)


def fingerprint(folder: Path) -> str:
    """Changes when a file below `folder` does. An archive does not keep the time of a link."""
    digest = hashlib.sha256()
    for name, item in files(folder):
        if item.is_symlink():
            digest.update(os.fsencode(f"{name} {os.readlink(item)}\n"))
        else:
            digest.update(os.fsencode(f"{name} {item.stat().st_size} {item.stat().st_mtime_ns}\n"))
    return digest.hexdigest()


def limit() -> int:
    """In bytes."""
    text = os.environ.get("RXE_FI_CACHE_GIB") or _DEFAULT_GIB
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text):
        raise UserError(f'RXE_FI_CACHE_GIB is "{text}", which is not a number of GiB')
    return int(float(text) * 2**30)


class _Claims:
    """
    The entries that a process has asked for, which no command removes. Their list is a file that
    is locked for as long as the process lives, in which "-NAME" takes a claim back.
    """

    def __init__(self, top: Path, pid: int) -> None:
        (top / "users").mkdir(parents=True, exist_ok=True)
        fd, draft = tempfile.mkstemp(dir=top / "users", prefix=f".{pid}-")
        fcntl.flock(fd, fcntl.LOCK_EX)
        os.rename(draft, top / "users" / os.path.basename(draft)[1:])
        self._file = os.fdopen(fd, "w", buffering=1)
        self._lock = threading.Lock()
        self._others: dict[str, None] = {}
        self._snapshots: dict[str, None] = {}   # the one that was asked for last is at the end

    def add(self, name: str) -> None:
        with self._lock:
            names = self._snapshots if name.startswith(_SNAPSHOT) else self._others
            if name not in names:
                self._file.write(f"{name}\n")
            names[name] = names.pop(name, None)
            if len(self._snapshots) > _CLAIMED_SNAPSHOTS:
                oldest = next(iter(self._snapshots))
                del self._snapshots[oldest]
                self._file.write(f"-{oldest}\n")


_claims = functools.cache(_Claims)


def _use(name: str) -> Path:
    """Returns the entry's lock, whose time is that of its last use."""
    lock = root() / "locks" / name
    try:
        _claims(root(), os.getpid()).add(name)
        lock.parent.mkdir(parents=True, exist_ok=True)
        lock.touch()
    except OSError as error:
        raise UserError(f"cannot use the cache in {root()}: {error.strerror}; "
                        "RXE_FI_CACHE names another place") from None
    return lock


@contextlib.contextmanager
def locked(name: str, text: str) -> Iterator[Path]:
    """The path of `name` in the cache, for one thread of one process at a time."""
    with _use(name).open("a") as lock:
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


def _size_note(folder: Path) -> Path:
    """It is outside the entry, which another command may be filling or removing."""
    return folder.parent / "locks" / f"{folder.name}.size"


def seal(folder: Path) -> None:
    """Times are rounded down to what an archive keeps, which leaves them in order for make."""
    for _, item in files(folder):
        if not item.is_symlink() and (excess := item.stat().st_mtime_ns % _ARCHIVE_TICK_NS):
            os.utime(item, ns=(item.stat().st_mtime_ns - excess,) * 2)
    _size_note(folder).unlink(missing_ok=True)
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
    _use(name)
    if not is_sealed(folder):
        if _added.get(root(), limit()) >= limit() // _SLACK:
            trim()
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
                _added[root()] = _added.get(root(), 0) + size(name)
    return folder


def value(name: str, parts: Iterable[Part], text: str, make: Callable[[], T]) -> T:
    """What `make` returns, from an entry if it has been worked out before."""
    def fill(folder: Path) -> None:
        (folder / "value").write_bytes(pickle.dumps(make()))

    # A pickle names the package of its classes, which is another once the runner is installed.
    folder = entry(name, [__name__, *parts], text, fill)
    return cast(T, pickle.loads((folder / "value").read_bytes()))


def _size(top: Path, name: str) -> int:
    folder, note, total = f"{top}/{name}", f"{top}/locks/{name}.size", 0
    # Another command may be at work.
    with contextlib.suppress(OSError, ValueError):
        if os.stat(note).st_mtime_ns >= os.stat(folder).st_mtime_ns:
            with open(note, "rb", buffering=0) as file:
                return int(file.read())
    for below, folders, files in os.walk(folder):
        for item in folders + files:
            with contextlib.suppress(OSError):
                total += os.lstat(f"{below}/{item}").st_blocks * 512
    with contextlib.suppress(OSError):
        Path(note).write_text(str(total))
    return total


def size(name: str) -> int:
    """The bytes that an entry takes on the disk. They are counted again when it has changed."""
    return _size(root(), name)


def _in_use() -> set[str]:
    found: set[str] = set()
    for path in root().glob("users/[!.]*"):
        with contextlib.suppress(FileNotFoundError), path.open() as listing:
            try:
                fcntl.flock(listing, fcntl.LOCK_SH | fcntl.LOCK_NB)
                path.unlink()
            except BlockingIOError:
                is_claimed = {word.removeprefix("-"): not word.startswith("-")
                              for word in listing.read().split()}
                found.update(filter(is_claimed.get, is_claimed))
    return found


def _remove_if_unused(name: str) -> bool:
    """A user claims an entry and then reads its seal, with no lock. So hide that before looking."""
    folder = root() / name
    aside = folder / f"{_SEAL}.aside"
    with (root() / "locks" / name).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        with contextlib.suppress(FileNotFoundError):
            (folder / _SEAL).rename(aside)
        if name in _in_use():
            with contextlib.suppress(FileNotFoundError):
                aside.rename(folder / _SEAL)
            return False
        _remove(folder)
    return True


def _last_use(name: str) -> int:
    return (root() / "locks" / name).stat().st_mtime_ns


def by_last_use() -> list[str]:
    """The entries, the one that was used last at the end."""
    return sorted(names(), key=_last_use)


def _shrink(sizes: dict[str, int], room: int) -> None:
    """Removes entries, also from `sizes`, until the rest fit or are in use."""
    excess = sum(sizes.values()) - room
    for name in sorted(sizes.keys() - _in_use() if excess > 0 else (), key=_last_use):
        if excess > 0 and _remove_if_unused(name):
            excess -= sizes.pop(name)


def trim() -> None:
    """
    Brings the cache within its limit, as far as running commands allow. A snapshot takes a second
    to make and a kernel many minutes, so snapshots have a share of their own and push nothing out.
    """
    top = root()
    _added[top] = 0
    sizes = {name: _size(top, name) for name in names()}
    snapshots = {name: sizes.pop(name) for name in list(sizes) if name.startswith(_SNAPSHOT)}
    share = limit() // _SNAPSHOTS_SHARE
    _shrink(snapshots, share)
    _shrink(sizes, limit() - share)


def names() -> list[str]:
    """Every entry has a lock, which tells it from what else is in a folder that the user named."""
    try:
        locks = set(os.listdir(root() / "locks"))
    except FileNotFoundError:
        return []
    return sorted(item.name for item in os.scandir(root()) if item.name in locks and item.is_dir())


def _remove(folder: Path) -> None:
    # Should this be interrupted, what is left reads as damaged, not as a build to take up.
    with contextlib.suppress(OSError):
        (folder / _SEAL).write_text("")
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(folder)
    _size_note(folder).unlink(missing_ok=True)


def remove(name: str) -> None:
    with locked(name, "using the cache") as folder:
        _remove(folder)
