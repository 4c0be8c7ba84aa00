# SPDX-License-Identifier: GPL-2.0
"""Writing a sweep's folder: taking it for one sweep, and appending the finished cases."""

import dataclasses
import fcntl
import json
import os
from pathlib import Path

from ..errors import UserError
from ..spec import stored
from .folder import CASES, SETTINGS, Record, Settings, read_settings


def _check_same(folder: Path, settings: Settings) -> None:
    old, new = dataclasses.asdict(read_settings(folder)), dataclasses.asdict(settings)
    changes = [f"{key} was {old[key]} and is {new[key]}" for key in old
               if old[key] != new[key] and key not in ("build", "builds", "unchecked")]
    if old != new:
        cause = "; ".join(changes) or "the kernel, module, patches or workload have changed"
        raise UserError(f"{folder} holds a different sweep ({cause}); remove it or use another "
                        "--out")


class Journal:
    """Holds the folder against other sweeps until it is closed."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            ours = (SETTINGS, CASES)
            if os.listdir(folder) and not any((folder / name).exists() for name in ours):
                raise UserError(f"{folder} is not empty and is not a sweep's folder")
            self._file = (folder / CASES).open("a+b")
        except OSError as error:
            raise UserError(f"cannot write to {folder}: {error.strerror}") from None
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if (folder / SETTINGS).exists():
                _check_same(folder, settings)
            else:
                stored.write(folder / SETTINGS, dataclasses.asdict(settings))
        except BlockingIOError:
            self.close()
            raise UserError(f"another sweep is running in {folder}") from None
        except BaseException:
            self.close()
            raise
        self._file.seek(0)
        self._file.truncate(sum(len(line) for line in self._file if line.endswith(b"\n")))

    def append(self, *records: Record) -> None:
        for record in records:
            fields = {field.name: value for field in dataclasses.fields(record)
                      if (value := getattr(record, field.name)) != field.default
                      and (field.name != "others" or value)}
            self._file.write(json.dumps(fields, separators=(",", ":")).encode() + b"\n")
        self._file.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()
