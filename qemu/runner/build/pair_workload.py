# SPDX-License-Identifier: GPL-2.0
"""The workload that stands behind --server and --client. workloads/lib/pair.sh has its steps."""

import dataclasses
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import UserError
from ..spec import workload
from . import cache, guest_packages

_MANIFEST = """\
description A server and a client
ulp rdma_ucm
package ibverbs-providers
file ../lib/pair.sh
# A connection request that gets no answer is retried for over a minute.
recovery 120
# UCX takes a datagram's IP version from where mlx5 puts it, in the SL, and would drop all of rxe's.
env UCX_UD_VERBS_ETH_DGID_CHECK n
"""
# What the guest has of its own.
_KERNELS = ("/dev/", "/proc/", "/sys/")


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError as error:
        raise UserError(f'cannot read the command "{command}": {str(error).lower()}') from None
    if not words:
        raise UserError("--server and --client each need a command")
    return words


def _named(command: str) -> Iterator[Path]:
    """Any word may be a program or a file, also after an equals sign."""
    view = guest_packages.view()
    for word in _words(command):
        name = word.rpartition("=")[2]
        for found in shutil.which(name, path=view.search_path()), os.path.isfile(name) and name:
            if found and not (path := os.path.abspath(found)).startswith(_KERNELS):
                yield Path(view.guest_path(path))


def make(server: str, client: str, needed: Sequence[Path]) -> workload.Workload:
    for path in needed:
        if not path.exists():
            raise UserError(f"--with: there is no {path}")
    named = [*_named(client), *_named(server)]
    paths = dict.fromkeys([*named, *(Path(os.path.abspath(path)) for path in needed)])
    name = re.sub(r"\W", "_", named[0].name, flags=re.ASCII) if named else "client"
    manifest = _MANIFEST + "".join(f'host "{path}"\n' for path in paths)
    folders = dict.fromkeys(str(path.parent) for path in named)
    variables = {"SERVER": server, "CLIENT": client, "FOLDER": os.getcwd(),
                 "PROGRAMS": "".join(f"{folder}:" for folder in folders),
                 "LIBRARIES": os.environ.get("LD_LIBRARY_PATH", "")}
    steps = "".join(f"{key}={shlex.quote(value)}\n" for key, value in variables.items())

    def write(folder: Path) -> None:
        (folder / name).mkdir()
        (folder / name / "manifest").write_bytes(os.fsencode(manifest))
        (folder / name / "steps.sh").write_bytes(os.fsencode(f"{steps}. ./pair.sh\n"))

    folder = cache.entry("pair", [name, manifest, steps], "writing a workload", write)
    options = ["--server", server, "--client", client,
               *(word for path in needed for word in ("--with", str(path)))]
    return dataclasses.replace(workload.read(folder / name), made_by=tuple(options))
