# SPDX-License-Identifier: GPL-2.0
"""Runs every linter, or those that are named. Kernel code is checked against Debian's 6.12."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import layers

from runner import host
from runner.build import checker, kernel as kernels
from runner.paths import ROOT

PYTHON = sys.executable
MODULE = ("Kbuild", "rxe_fi", "include", "configfs-schema")
TEST_MODULES = ("selftests/kverbs", "qemu/runner/tests/lab", "qemu/runner/tests/racer")
CHECKER = "qemu/checker"
# What checkpatch objects to, and is these files' purpose.
ALLOWED = {
    # Macros that define functions, which only the compiler's or the table's calls reach
    f"{CHECKER}/calls.c": "AVOID_EXTERNS,COMPLEX_MACRO,FUNCTION_ARGUMENTS,MACRO_ARG_UNUSED,"
                          "MACRO_WITH_FLOW_CONTROL",
    f"{CHECKER}/shadow.c": "AVOID_EXTERNS",
    # "BUG:" has to come before the module's name
    f"{CHECKER}/check.h": "PREFER_PR_LEVEL",
    # Macros that choose by counting commas
    f"{CHECKER}/ulp.h": "COMPLEX_MACRO,MACRO_ARG_UNUSED,SPACING",
    "qemu/runner/tests/lab/lab.c": "RCU_TASKS_TRACE",
}
USER_FLAGS = ["-O2", "-D_GNU_SOURCE=1", "-Wall", "-Wextra", "-Werror"]


def run(*command: str | Path) -> str:
    """What a command said, if it failed."""
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, errors="replace")
    return (done.stdout or f"{command[0]} failed\n") if done.returncode else ""


def tracked(*patterns: str) -> list[str]:
    names = host.run("git", "-c", "safe.directory=*", "ls-files", "-co", "--exclude-standard",
                     *patterns, cwd=ROOT).splitlines()
    return [name for name in names if (ROOT / name).exists()]


def is_kernel_code(name: str) -> bool:
    return name.startswith(("rxe_fi/", "include/", CHECKER, *TEST_MODULES))


def source() -> Path:
    return kernels.get(kernels.DEFAULT).source()


def checkpatch() -> str:
    def check(names: Iterable[str], *options: str) -> str:
        return run(source() / "scripts/checkpatch.pl", "--no-tree", "--terse", "--show-types", "-q",
                   "--no-summary", *options, "-f", *names)

    names = [name for name in tracked("*.[ch]") if is_kernel_code(name) and name not in ALLOWED]
    return check(names) + "".join(check([name], "--ignore", ALLOWED[name]) for name in ALLOWED)


def kernel_warnings() -> str:
    """sparse and W=1. What they say of the kernel's own files, rxe's too, is not ours to mend."""
    kernel = kernels.get(kernels.DEFAULT)
    ours = {name for name in tracked("*.[ch]") if is_kernel_code(name)}
    said = ""
    with tempfile.TemporaryDirectory() as scratch:
        for name in tracked(*MODULE, CHECKER, *TEST_MODULES):
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, Path(scratch, name))
        for name, text in checker.headers(kernel).items():
            Path(scratch, CHECKER, name).write_bytes(text)
        for folder in (Path(scratch, name) for name in ("", CHECKER, *TEST_MODULES)):
            done = subprocess.run(
                ["make", "-C", kernel.kdir(), f"M={folder}", f"KSRC={kernel.source()}", "W=1",
                 "C=1", f"-j{host.cores()}", "-Otarget", "CONFIG_DEBUG_INFO_BTF_MODULES=",
                 "modules"],
                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
            if done.returncode or "CHECK" not in done.stdout:
                return done.stdout
            said += "".join(
                found[0] for found in re.finditer(rf"{scratch}/(\S+?):\d+.*(warning|error).*\n",
                                                  done.stdout) if found[1] in ours)
    return said


def user_c() -> str:
    flags = [*USER_FLAGS, "-isystem", str(source() / "tools/testing/selftests")]

    def check(name: str) -> str:
        return (run("gcc", *flags, "-c", "-o", "/dev/null", name)
                or run("clang-tidy", "--quiet", name, "--", *flags))

    with ThreadPoolExecutor(host.cores()) as pool:
        return "".join(pool.map(check, (n for n in tracked("*.c") if not is_kernel_code(n))))


def shellcheck() -> str:
    return run("shellcheck", "-x", "--source-path=SCRIPTDIR", ".ci/run", *tracked("*.sh"))


def workflows() -> str:
    """Debian has no actionlint, so it runs where it is on the PATH or micromamba can fetch it."""
    examples = tracked("Documentation/examples/github-*.yml")
    if shutil.which("actionlint"):
        return run("actionlint", *examples)
    if not shutil.which("micromamba"):
        return ""
    with tempfile.TemporaryDirectory() as folder:
        return (run("micromamba", "create", "-qy", "-p", f"{folder}/env", "-c", "conda-forge",
                    "actionlint") or run(f"{folder}/env/bin/actionlint", *examples))


def flake8() -> str:
    return run(PYTHON, "-m", "flake8", "qemu/rxe-fi", *tracked("*.py"))


def mypy() -> str:
    return run(PYTHON, "-m", "mypy", *(name for name in tracked("*.py") if "/tests/" not in name))


def imports() -> str:
    return "".join(f"{text}\n" for text in layers.violations(ROOT / "qemu/runner"))


def manual() -> str:
    return run("make", "-s", "doc", "man")


LINTERS: Sequence[Callable[[], str]] = (imports, flake8, mypy, shellcheck, workflows,
                                        checkpatch, kernel_warnings, user_c, manual)


def main(names: list[str]) -> int:
    kernels.fetch(kernels.DEFAULT)
    status = 0
    for linter in LINTERS:
        if linter.__name__ in names or not names:
            said = linter()
            print(f"{said}{linter.__name__}: {'FAILED' if said else 'clean'}", flush=True)
            status |= bool(said)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
