# SPDX-License-Identifier: GPL-2.0
"""Whether the functions that rules name in `caller` can be on a stack."""

import difflib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .. import host
from ..build import cache, symbols
from ..errors import UserError
from ..spec.rules import Rule
from .rig import Rig

_KALLSYMS = "/proc/kallsyms"


def _bare(name: str) -> str:
    """As the module compares it."""
    return name.partition(".")[0].lower()


def _functions(modules: Iterable[Path]) -> set[str]:
    return {_bare(name) for path in modules for name in symbols.functions(path)}


def _of_modules(rig: Rig) -> set[str]:
    return _functions(path for path in rig.files.values()
                      if isinstance(path, Path) and path.suffix == ".ko")


def _of_kernel(rig: Rig) -> set[str]:
    """Debian's kernels come without a list of their symbols, so each is booted once for that."""
    def listing() -> set[str]:
        if rig.kernel.vmlinux:
            text = host.run("nm", rig.kernel.vmlinux)
        else:
            text = rig.guests()[0].run([("collect", _KALLSYMS)]).files[_KALLSYMS].decode()
        return set(map(_bare, re.findall(r" [tTwW] (\S+)$", text, re.MULTILINE)))

    return cache.value("functions", [rig.kernel.id], "listing the kernel's functions", listing)


def _inlined(rig: Rig, caller: str) -> str:
    hosts = sorted({_bare(name) for path in rig.modules_with_symbols(rig.ulps).values()
                    for name in symbols.inlined_into(path, caller)} - {_bare(caller)})
    return f"the compiler has inlined {caller}; name {' or '.join(hosts)}" if hosts else ""


def check(rig: Rig, rules: Iterable[Rule]) -> None:
    for rule in rules:
        caller = rule.settings.get("caller")
        if not caller or _bare(caller) in (known := _of_modules(rig)):
            continue
        reason = _inlined(rig, caller)
        if not reason and _bare(caller) not in _of_kernel(rig):
            near = difflib.get_close_matches(_bare(caller), known, n=1)
            reason = f"neither the kernel nor the guest's modules have a function {caller}" + (
                f"; did you mean {near[0]}?" if near else "")
        if reason:
            raise UserError(f'rule "{rule}" can never match: {reason}')


def hints(rig: Rig, rules: Iterable[Rule]) -> Iterator[str]:
    """For rules that matched nothing. A function may be inlined in only some of its callers."""
    for rule in rules:
        if "caller" in rule.settings and (reason := _inlined(rig, rule.settings["caller"])):
            yield f"in some places {reason}"
