# SPDX-License-Identifier: GPL-2.0
"""Writes the man page to the file that is named. help2man makes it of the commands' own help."""

import os
import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "qemu"))

from runner import host, paths  # noqa: E402
from runner.cli.main import command_names  # noqa: E402

MORE = """\
[environment]
.TP
.B RXE_FI_CACHE
The folder for kernels, builds and snapshots, by default ~/.cache/rxe-fi.
.TP
.B RXE_FI_CACHE_GIB
The most that this folder may hold, by default 20.
[see also]
The manual, which "make doc" builds from the folder Documentation of the source.
"""


def help2man(*options: str | Path) -> str:
    return host.run("help2man", "--no-info", *options, paths.ROOT / "qemu/rxe-fi",
                    env={"COLUMNS": "100", "PATH": f"/usr/bin:{os.environ['PATH']}"})


def section(command: str) -> str:
    """Its page, without the title and with its sections run together."""
    page = help2man(f"--help-option={command} --help").partition(".SH DESCRIPTION\n")[2]
    return f".SS rxe\\-fi {command}\n" + re.sub(r'^\.S[HS] "?([^"\n]*)"?', r".PP\n.I \1", page,
                                                flags=re.MULTILINE)


def main(out: str) -> None:
    with tempfile.NamedTemporaryFile("w") as extra:
        extra.write("[commands]\n" + "".join(map(section, command_names())) + MORE)
        extra.flush()
        Path(out).write_text(help2man("--name=inject faults under Linux's RDMA protocols",
                                      "--include", extra.name))


if __name__ == "__main__":
    main(sys.argv[1])
