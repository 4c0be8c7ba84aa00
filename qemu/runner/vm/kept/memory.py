# SPDX-License-Identifier: GPL-2.0
"""A guest's memory in a file of ours, and putting it back to what a snapshot holds."""

import ctypes
import functools
import mmap
import os
import re
from pathlib import Path

from ...build import programs

_PAGE = 4096
# Each snapshot that stays mapped counts as some 100 MiB of ours.
_MAPPED = 3

Span = tuple[int, int]


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(programs.host_library("pages")))
    library.mark_changed.argtypes = [ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p,
                                     ctypes.c_int64, ctypes.c_char_p]
    library.mark_changed.restype = None
    return library


def _address(mapping: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(mapping))


class Memory:
    def __init__(self, fd: int, size: int) -> None:
        os.ftruncate(fd, size)
        self._fd, self._size = fd, size
        self._ram = mmap.mmap(fd, size)
        # By inode, since the cache may remove a snapshot and make it anew.
        self._saved: dict[int, tuple[int, mmap.mmap]] = {}

    def close(self) -> None:
        self._ram.close()
        self._unmap(keep=0)

    def _unmap(self, keep: int) -> None:
        while len(self._saved) > keep:
            fd, mapping = self._saved.pop(next(iter(self._saved)))
            mapping.close()
            os.close(fd)

    def _open(self, saved: Path) -> tuple[int, mmap.mmap]:
        inode = saved.stat().st_ino
        if inode not in self._saved:
            self._unmap(keep=_MAPPED - 1)
            fd = os.open(saved, os.O_RDONLY)
            self._saved[inode] = fd, mmap.mmap(fd, self._size, access=mmap.ACCESS_COPY)
        self._saved[inode] = self._saved.pop(inode)
        return self._saved[inode]

    def differences(self, saved: Path) -> list[Span]:
        """The whole pages in which it differs from the file `saved`."""
        fd, mapping = self._open(saved)
        changed = ctypes.create_string_buffer(self._size // _PAGE)
        for with_data in self._fd, fd:
            _library().mark_changed(with_data, _address(self._ram), _address(mapping), self._size,
                                    changed)
        runs = re.finditer(b"\1\1*", changed.raw)     # the plain first byte speeds the search
        return [(run.start() * _PAGE, run.end() * _PAGE) for run in runs]

    def copy(self, saved: Path, spans: list[Span]) -> None:
        with memoryview(self._open(saved)[1]) as view:
            for start, end in spans:
                self._ram[start:end] = view[start:end]
