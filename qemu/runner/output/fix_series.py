# SPDX-License-Identifier: GPL-2.0
"""The fixes of the known bugs as a series for each mailing list, for a person to sign and send."""

import re
import shutil
import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import host, progress
from ..build import patches
from ..build.patches import Patch
from ..errors import UserError
from ..spec import known_bugs
from ..spec.known_bugs import Bug

# As Linux's coding-assistants.rst asks
_ASSISTED = "Assisted-by: LLM rxe_fi"
_RDMA = "linux-rdma@vger.kernel.org"
_NETDEV = "netdev@vger.kernel.org"


class Destination(NamedTuple):
    name: str
    folders: tuple[str, ...]
    lists: tuple[str, ...]
    prefix: str = "PATCH"


# The first whose folders have a patch's first file gets it.
_DESTINATIONS = (
    Destination("isert", ("drivers/infiniband/ulp/isert", "drivers/target"),
                (_RDMA, "target-devel@vger.kernel.org")),
    Destination("rdma", ("drivers/infiniband",), (_RDMA,)),
    Destination("scsi", ("drivers/scsi",), ("linux-scsi@vger.kernel.org",)),
    Destination("rnbd", ("drivers/block",), ("linux-block@vger.kernel.org",)),
    Destination("nvme", ("drivers/nvme",), ("linux-nvme@lists.infradead.org",)),
    Destination("rds", ("net/rds",), (_NETDEV, _RDMA, "rds-devel@oss.oracle.com"), "PATCH net"),
    Destination("smc", ("net/smc",), (_NETDEV, _RDMA, "linux-s390@vger.kernel.org"), "PATCH net"),
    Destination("sunrpc", ("net/sunrpc",), ("linux-nfs@vger.kernel.org",)),
    Destination("smb", ("fs/smb",), ("linux-cifs@vger.kernel.org",)),
    Destination("9p", ("net/9p",), ("v9fs@lists.linux.dev",)))


class Fix(NamedTuple):
    bug: Bug
    patch: Patch


def _base(top: Path) -> tuple[str, str]:
    """In words, and the commit if the tree is in git."""
    numbers = re.findall(r"^(?:VERSION|PATCHLEVEL|SUBLEVEL) = (\d+)",
                         (top / "Makefile").read_text(), re.MULTILINE)
    commit = host.run("git", "-C", top, "rev-parse", "HEAD") if (top / ".git").exists() else ""
    return f"Linux {'.'.join(numbers)}", commit.strip()


def _author(top: Path) -> dict[str, str]:
    try:
        name, address = (host.run("git", "-C", top, "config", key).strip()
                         for key in ("user.name", "user.email"))
    except UserError:
        raise UserError("the patches need an author; set user.name and user.email in git") from None
    return {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER")
            for key, value in (("NAME", name), ("EMAIL", address))}


def _blurb(fixes: Sequence[Fix], base: str) -> Iterator[str]:
    yield textwrap.fill("These bugs were found with rxe_fi, which is Soft-RoCE with fault "
                        f"injection, under QEMU. The series is against {base}. None of it has been "
                        "tried on hardware. Each bug has this effect, and takes this:", 72)
    yield "\n".join(f"  {number:2}. {fix.bug.effect}; {fix.bug.trigger}"
                    for number, fix in enumerate(fixes, 1))
    numbers = {fix.bug.fixes[0]: number for number, fix in enumerate(fixes, 1)}
    for number, fix in enumerate(fixes, 1):
        if behind := [f"patch {numbers[name]}" if name in numbers else name
                      for name in fix.bug.fixes[1:]]:
            yield textwrap.fill(f"Behind the bug of patch {number} lies that of "
                                f"{' and '.join(behind)}, so its command needs both.", 72)
        if fix.bug.gate_note:
            yield textwrap.fill(f"rxe_fi's gate does not pass patch {number}. {fix.bug.gate_note}",
                                72)


def _write(top: Path, fixes: Sequence[Fix], to: Destination, out: Path) -> list[Bug]:
    """Returns each patch's bug. git makes them anew, in a repository of the changed files."""
    env = {**_author(top), "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    with tempfile.TemporaryDirectory(prefix="rxe-fi-") as name:
        def git(*words: str | Path, stdin: str = "") -> str:
            return host.run("git", "-C", name, *words, env=env, stdin=stdin)

        for file in {file for fix in fixes for file in fix.patch.files if (top / file).exists()}:
            Path(name, file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(top / file, Path(name, file))
        for words in ["init"], ["add", "."], ["commit", "--allow-empty", "-m", "base"]:
            git(*words)
        done = []
        for fix in fixes:
            mail, = fix.patch.mails
            try:
                git("apply", "--index", "--unidiff-zero", stdin=mail.diff)
            except UserError:
                progress.say(f"leaving out {fix.patch.path.name}, which does not apply")
                continue
            git("commit", "-F-", "--trailer", _ASSISTED,
                stdin=f"{mail.subject.partition('] ')[2]}\n\n{mail.message}")
            done.append(fix)
        if not done:
            return []
        files = git("format-patch", f"-{len(done)}", "--cover-letter", "--zero-commit",
                    "--no-signature", f"--subject-prefix={to.prefix}",
                    *(f"--to={address}" for address in to.lists), "-o", out).splitlines()
    base, commit = _base(top)
    cover = Path(files[0])
    cover.write_text(
        cover.read_text().replace("*** SUBJECT HERE ***", f"{to.name}: fixes for error paths")
        .replace("*** BLURB HERE ***", "\n\n".join(_blurb(done, base)))
        + (f"\nbase-commit: {commit}\n" if commit else ""))
    return [fix.bug for fix in done]


def write(top: Path, out: Path) -> Iterator[tuple[Path, list[Bug]]]:
    """For the source in `top`. Gives each series' folder, and the bug of each patch."""
    series: dict[Destination, list[Fix]] = {}
    for name, bug in known_bugs.fixes_in_order().items():
        patch = patches.read(known_bugs.FIXES / name)
        series.setdefault(next(to for to in _DESTINATIONS
                               if patches.is_within(patch.files[0], to.folders)), []
                          ).append(Fix(bug, patch))
    for to, fixes in series.items():
        if bugs := _write(top, fixes, to, (out / to.name).absolute()):
            yield out / to.name, bugs
