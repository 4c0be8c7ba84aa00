# SPDX-License-Identifier: GPL-2.0
"""Workloads: a folder with a manifest and steps.sh."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from .. import paths
from ..errors import UserError, unknown
from . import kconfig, textfile
from .textfile import Line

MAX_PATHS = 8
MAX_CPUS = 8
MAX_SECONDS = 3600
MAX_FILE_BYTES = 32 << 20
MAX_FILES = 1000
MAX_DEPTH = 8
# For a folder with its own build command
MAX_PROJECT_FILES = 20000
MAX_PROJECT_DEPTH = 16
# What a program needs if it links this library
_RDMA_PACKAGES = {"-libverbs": ("libibverbs-dev", "ibverbs-providers"),
                  "-lrdmacm": ("librdmacm-dev", "ibverbs-providers")}


@dataclass(frozen=True)
class Module:
    name: str
    parameters: str = ""


@dataclass(frozen=True)
class Program:
    name: str
    sources: tuple[Path, ...]
    libraries: tuple[str, ...] = ()


@dataclass
class Workload:
    name: str
    folder: Path
    description: str = ""
    paths: int = 1
    cpus: int = 1       # the fewest
    recovery: int = 60
    idle: int = 12
    modules: list[Module] = field(default_factory=list)
    optional: list[str] = field(default_factory=list)
    ulps: list[Module] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    enabled: dict[str, str] = field(default_factory=dict)
    kbuilds: list[Path] = field(default_factory=list)
    commands: dict[Path, str] = field(default_factory=dict)     # of the kbuilds that have one
    programs: list[Program] = field(default_factory=list)
    is_resident: bool = False       # one shell does all its steps
    residents: list[str] = field(default_factory=list)      # the programs that stay running too
    tools: list[str] = field(default_factory=list)
    host_paths: list[Path] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    actions: dict[str, str] = field(default_factory=dict)
    unordered: list[str] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)
    variants: list[str] = field(default_factory=list)
    variant: str = ""       # the one of them that this is
    made_by: tuple[str, ...] = ()   # the options, if they stand in for a folder

    @property
    def devices(self) -> list[str]:
        return [f"{side}{n}" for n in range(self.paths) for side in ("client", "server")]

    @property
    def is_shipped(self) -> bool:
        return self.folder.parent == _shipped_folder()

    @property
    def argument(self) -> str:
        """What names it on a command line."""
        whole = self.name if self.is_shipped else str(self.folder)
        return f"{whole}+{self.variant}" if self.variant else whole


def _shipped_folder() -> Path:
    return (paths.ROOT / "qemu/workloads").resolve()


def _number(line: Line, word: str, low: int, high: int) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", word) or not low <= int(word) <= high:
        raise line.error(f'"{word}" is not a whole number from {low} to {high}')
    return int(word)


def _name(line: Line, word: str, pattern: str = r"\w[\w.+-]*") -> str:
    if not re.fullmatch(pattern, word, re.ASCII):
        raise line.error(f'"{word}" cannot be a name here')
    return word


def _file(line: Line, word: str) -> Path:
    path = line.path.parent / word
    # So that a copy of a shipped workload finds the shared files.
    if not path.exists() and word.startswith("../lib/"):
        path = _shipped_folder() / word.removeprefix("../")
    if not path.is_file():
        raise line.error(f'there is no file "{word}"')
    if path.stat().st_size > MAX_FILE_BYTES:
        raise line.error(f'"{word}" is larger than {MAX_FILE_BYTES >> 20} MiB')
    return Path(os.path.normpath(path))


def files_below(folder: Path, is_project: bool = False) -> list[Path]:
    """The files of a user's folder, which is refused if it is too large to be what was meant."""
    most, depth = (MAX_PROJECT_FILES, MAX_PROJECT_DEPTH) if is_project else (MAX_FILES, MAX_DEPTH)
    files: list[Path] = []
    for top, folders, names in os.walk(folder):
        if len(Path(top).relative_to(folder).parts) > depth:
            raise UserError(f"{folder}: folders are nested more than {depth} deep")
        folders[:] = [name for name in folders if name[0] != "." and name != "rxe-fi-results"]
        files += [path for name in names if name[0] != "." and (path := Path(top, name)).is_file()]
        if len(files) > most:
            raise UserError(f"{folder}: there are more than {most} files in it")
    return sorted(files)


def _kbuild(line: Line, word: str, has_command: bool) -> Path:
    folder = Path(os.path.normpath(line.path.parent / word))
    if has_command and not folder.is_dir():
        raise line.error(f'there is no folder "{word}"')
    if not (has_command or any((folder / name).is_file() for name in ("Kbuild", "Makefile"))):
        raise line.error(f'"{word}" is not a folder with a Kbuild or Makefile in it')
    files_below(folder, is_project=has_command)
    return folder


def _host_path(line: Line, word: str) -> Path:
    if not word.startswith("/"):
        raise line.error(f'"{word}" is not an absolute path')
    return Path(os.path.normpath(word))


def _enabled(line: Line, word: str) -> tuple[str, str]:
    name, value = kconfig.setting(line, word)
    if value not in ("y", "m"):
        raise line.error(f'write "{name}=y" or "{name}=m"')
    return name, value


def _source(line: Line, word: str) -> str:
    path = PurePosixPath(_name(line, word, r"\w[\w/.+-]*"))
    if ".." in path.parts:
        raise line.error(f'"{word}" is not a folder within the kernel\'s source')
    return str(path)


def _program(line: Line, name: str, words: list[str]) -> Program:
    libraries = [_name(line, word, r"-l[\w.+-]+") for word in words if word.startswith("-")]
    sources = [_file(line, word) for word in words if not word.startswith("-")]
    if not sources:
        raise line.error("a program needs a source file")
    return Program(_name(line, name), tuple(sources), tuple(libraries))


# A key's arguments: the fewest, the most, and how to write them.
_KEYS = {
    "description": (1, None, "TEXT"), "paths": (1, 1, "NUMBER"), "recovery": (1, 1, "SECONDS"),
    "cpus": (1, 1, "NUMBER"), "idle": (1, 1, "SECONDS"),
    "module": (1, None, "NAME [PARAMETER...]"),
    "ulp": (1, None, "NAME [PARAMETER...]"), "source": (1, None, "FOLDER..."),
    "kbuild": (1, None, "FOLDER [COMMAND]"),
    "program": (2, None, "NAME SOURCE... [-lLIBRARY...]"),
    "tool": (1, None, "NAME..."), "package": (1, None, "NAME..."), "file": (1, None, "PATH..."),
    "env": (2, 2, "NAME VALUE"), "action": (1, None, "NAME TEXT"),
    "config": (1, None, "OPTION[=VALUE]..."), "unordered": (1, None, "LOCK..."),
    "optional": (1, None, "NAME..."), "enable": (1, None, "OPTION=VALUE..."),
    "resident": (0, None, "[PROGRAM...]"),
    "host": (1, None, "PATH..."), "variant": (2, None, "NAME KEY ARGUMENT..."),
}
# Variants have one build of the ULP, and so add up to one coverage.
_SHARED = ("source", "enable", "kbuild", "config", "variant")
_ONCE = ("description", "paths", "cpus", "recovery", "idle")


def _apply(load: Workload, line: Line, key: str, words: list[str]) -> None:
    first, *rest = words or [""]
    if key == "description":
        load.description = " ".join(words)
    elif key == "paths":
        load.paths = _number(line, first, 1, MAX_PATHS)
    elif key == "cpus":
        load.cpus = _number(line, first, 1, MAX_CPUS)
    elif key == "recovery":
        load.recovery = _number(line, first, 1, MAX_SECONDS)
    elif key == "idle":
        load.idle = _number(line, first, 0, MAX_SECONDS)
    elif key in ("module", "ulp"):
        module = Module(_name(line, first).lower().replace("-", "_"), " ".join(rest))
        modules = load.ulps if key == "ulp" else load.modules
        modules[:] = {item.name: item for item in (*modules, module)}.values()
    elif key == "optional":
        load.optional += [_name(line, word).lower().replace("-", "_") for word in words]
    elif key == "enable":
        load.enabled.update(_enabled(line, word) for word in words)
    elif key == "host":
        load.host_paths += [_host_path(line, word) for word in words]
    elif key == "source":
        load.sources += [_source(line, word) for word in words]
    elif key == "kbuild":
        load.kbuilds.append(_kbuild(line, first, bool(rest)))
        if rest:
            load.commands[load.kbuilds[-1]] = " ".join(rest)
    elif key == "program":
        load.programs.append(_program(line, first, rest))
        load.packages += [name for word in rest for name in _RDMA_PACKAGES.get(word, ())]
    elif key == "resident":
        load.is_resident = True
        load.residents += [_name(line, word, r"[A-Za-z_]\w{0,14}") for word in words]
    elif key == "tool":
        load.tools += [_name(line, word, r"[\w/][\w/.+-]*") for word in words]
    elif key == "package":
        load.packages += [_name(line, word.lower()) for word in words]
    elif key == "file":
        load.files += [_file(line, word) for word in words]
    elif key == "config":
        load.options.update(kconfig.setting(line, word) for word in words)
    elif key == "unordered":
        load.unordered += [_name(line, word, r"\w+") for word in words]
    elif key == "env":
        load.env[_name(line, first, r"[A-Za-z_]\w*")] = rest[0]
    else:
        load.actions[_name(line, first.lower(), r"\w[\w-]*")] = " ".join(rest)


def _checked(line: Line, key: str, *words: str) -> tuple[str, list[str]]:
    key = key.lower()
    if key not in _KEYS:
        raise line.error(unknown("key", key, _KEYS))
    fewest, most, usage = _KEYS[key]
    if not fewest <= len(words) <= (most or len(words)):
        raise line.error(f'write "{key} {usage}"')
    return key, list(words)


def read(folder: Path, variant: str = "") -> Workload:
    """A variant's lines come after all the others."""
    folder = folder.resolve()
    load = Workload(folder.name, folder)
    seen: dict[str, int] = {}
    later: dict[str, list[tuple[Line, str, list[str]]]] = {}
    for line in textfile.read(folder / "manifest"):
        key, words = _checked(line, *line.words)
        if key in _ONCE and seen.setdefault(key, line.number) != line.number:
            raise line.error(f"{key} was already given on line {seen[key]}")
        if key != "variant":
            _apply(load, line, key, words)
            continue
        name = _name(line, words[0].lower(), r"\w[\w-]*")
        key, words = _checked(line, *words[1:])
        if key in _SHARED:
            raise line.error(f"{key} is the same for all of a workload's variants")
        _apply(Workload("", folder), line, key, words)
        later.setdefault(name, []).append((line, key, words))
    load.variants = list(later)
    if variant:
        if variant not in later:
            raise UserError(unknown(f"variant of {load.name}", variant, later))
        load.variant = load.env["VARIANT"] = variant
        for change in later[variant]:
            _apply(load, *change)
    for name in set(load.residents).difference(program.name for program in load.programs):
        raise UserError(f'{folder / "manifest"}: "resident" names {name}, '
                        'which no "program" builds')
    if not seen and load == Workload(folder.name, folder):
        raise UserError(f"{folder / 'manifest'}: the manifest is empty")
    if not (folder / "steps.sh").is_file():
        raise UserError(f"{folder}: a workload needs a steps.sh beside its manifest")
    return load


def names() -> list[str]:
    return sorted(path.parent.name for path in _shipped_folder().glob("*/manifest"))


def shipped() -> list[Workload]:
    return [read(_shipped_folder() / name) for name in names()]


def find(name: str | Path, variant: str = "") -> Workload:
    """A shipped workload by its name, or any by its path; either may end in +VARIANT."""
    text = str(name)
    if text.lower() in names():
        return read(_shipped_folder() / text.lower(), variant)
    if Path(text).is_dir():
        return read(Path(text), variant)
    if not variant and (parts := re.fullmatch(r"(.+)\+([\w-]+)", text)):
        return find(parts[1], parts[2].lower())
    if "/" in text:
        raise UserError(f"there is no folder {text}")
    raise UserError(unknown("workload", text, names()))
