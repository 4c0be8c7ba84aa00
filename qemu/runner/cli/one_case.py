# SPDX-License-Identifier: GPL-2.0
"""Running one case for a command, and handing its result to the user."""

import argparse
import json
import shlex
import shutil
import tempfile
from pathlib import Path

from .. import progress, terminal
from ..build import cache
from ..errors import UserError
from ..output import finding, printer
from ..run import live
from ..run.rig import Rig
from ..spec.case import Case
from ..verdict.result import EXIT_STATUS, Result

_RESULTS = Path("rxe-fi-results")


def check_folder(folder: Path | None) -> None:
    if folder and folder.exists() and not (folder / "case.json").exists():
        if not folder.is_dir() or any(folder.iterdir()):
            raise UserError(f"{folder} is in use for something else; --out needs a new folder, "
                            "an empty one or that of an earlier run")


def _default_folder(name: str, case: Case, result: Result, keep: bool) -> Path:
    """What the user will want to keep goes below the current folder, the rest in the cache."""
    leaf = f"{name}-{result.digest[:8]}"
    if keep and (result.verdict == "fail" or case.pcap):
        return _RESULTS / leaf
    with cache.locked(f"run-{leaf}", "using the cache") as folder:
        return folder


def run(rig: Rig, case: Case, folder: Path | None, guests: int = 0, keep: bool = True) -> Result:
    """In a sealed guest, or in `guests` live ones."""
    with tempfile.TemporaryDirectory(prefix="rxe-fi-") as scratch:
        if guests:
            result = live.run(rig, case, Path(scratch), guests)
        else:
            result = rig.run(case, Path(scratch))
        name = case.scenario.name if case.scenario else rig.workload.name
        folder = (folder or _default_folder(name, case, result, keep)).absolute()
        shutil.copytree(scratch, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        folder.chmod(folder.parent.stat().st_mode & 0o777 | 0o700)
        finding.save(folder, rig, case, result, guests)
    if folder.parent == cache.root():
        cache.seal(folder)
    return result


def show(result: Result, args: argparse.Namespace, **more: object) -> int:
    """Returns the command's exit status."""
    for warning in result.warnings:
        progress.say(f"warning: {warning}")
    if args.json:
        print(json.dumps({**result.to_json(), "path": str(result.log.parent), **more}, indent=1))
        return EXIT_STATUS[result.verdict]
    if args.verbose:
        print(terminal.plain(result.log.read_text(errors="replace")))
    *lines, verdict = printer.lines(result)
    if (packets := result.log.with_name("packets.pcapng")).exists():
        lines.append(f"packets: {packets}")
    if result.verdict == "fail":
        lines.append(f"replay: rxe-fi replay {shlex.quote(str(result.log.parent))}")
    print(terminal.plain("\n".join([*lines, verdict])))
    return EXIT_STATUS[result.verdict]
