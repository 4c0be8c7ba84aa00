# SPDX-License-Identifier: GPL-2.0
"""A copy of a folder in which only those files are written again whose contents have changed."""

import hashlib
import os
import pickle
import shutil
from pathlib import Path

from . import cache

# Hidden, so that it is no part of a seal.
LISTING = ".mirrored"

# For each file: what tells quickly that it is as before, and a digest of its mode and contents.
Listing = dict[str, tuple[tuple[int, int, int], bytes]]


def _kept(copy: Path) -> Listing:
    try:
        found: Listing = pickle.loads((copy / LISTING).read_bytes())
    except FileNotFoundError:
        return {}
    return found


def _digest(item: "os.DirEntry[str]", mode: int) -> bytes:
    if item.is_symlink():
        return os.fsencode(os.readlink(item))
    with open(item, "rb", buffering=0) as file:
        return hashlib.sha1(file.read()).digest() + bytes([mode & 0o100])


def listing(folder: Path, copy: Path) -> Listing:
    earlier, found = _kept(copy), {}
    for name, item in cache.files(folder, with_hidden=True):
        if name == ".git":
            continue    # a file, in a work tree; with it the kernel's release would name the commit
        status = item.stat(follow_symlinks=False)
        times = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        known = earlier.get(name)
        found[name] = known if known and known[0] == times else (
            times, _digest(item, status.st_mode))
    return found


def digest(files: Listing) -> str:
    return cache.key(os.fsencode(name) + b"\0" + contents for name, (_, contents) in files.items())


def keep(copy: Path, files: Listing) -> None:
    """Notes that `copy` has these files."""
    draft = copy / f"{LISTING}.new"
    draft.write_bytes(pickle.dumps(files))
    draft.rename(copy / LISTING)


def update(folder: Path, copy: Path, files: Listing) -> None:
    earlier = _kept(copy)
    same = {name: files[name] for name in files.keys() & earlier.keys()
            if files[name][1] == earlier[name][1]}
    # Should this be interrupted, the others may be in either state.
    keep(copy, {**dict.fromkeys([*earlier, *files], ((0, 0, 0), b"")), **same})
    for name in (earlier.keys() | files.keys()) - same.keys():
        (copy / name).unlink(missing_ok=True)
    for name in files.keys() - same.keys():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / name, copy / name, follow_symlinks=False)
    keep(copy, files)
