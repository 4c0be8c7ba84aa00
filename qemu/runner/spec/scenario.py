# SPDX-License-Identifier: GPL-2.0
"""Scenarios: a workload, and a script of rules, steps and expectations for the guest's agent."""

import ctypes
import dataclasses
import difflib
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from .. import errors, paths
from . import rules, schema, textfile, workload
from .rules import Rule
from .textfile import Line
from .workload import Workload

Op = tuple[str, ...]

FOLDER = paths.ROOT / "qemu" / "scenarios"
SUFFIX = ".scenario"

_HEADERS = ("description", "workload")
_CONDITIONS = {"with-diagnostics": True, "without-diagnostics": False}
_OUTCOMES = ("ok", "fails", "may-fail")
_STEPS = ("load", "setup", "run", "idle", "recover", "verify", "teardown")
_STEPS_THAT_CAN_FAIL = ("load", "setup", "run")
_NO_LINE = "0"
_MAX_COUNT = 2**31 - 1
_MAX_SECONDS = 86400


def _choose(line: Line, what: str, word: str, choices: Iterable[str]) -> str:
    known = {choice.lower(): choice for choice in choices}
    if word.lower() not in known:
        raise line.error(errors.unknown(what, word, list(known.values())))
    return known[word.lower()]


def _need(line: Line, holds: bool, form: str) -> None:
    if not holds:
        raise line.error(f'this line takes the form "{form}"')


def _milliseconds(line: Line, word: str) -> str:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", word) or float(word) > _MAX_SECONDS:
        raise line.error(f'"{word}" is not a number of seconds from 0 to {_MAX_SECONDS}')
    return str(round(float(word) * 1000))


def _count(line: Line, word: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", word) or int(word) > _MAX_COUNT:
        raise line.error(f'"{word}" is not a count from 0 to {_MAX_COUNT}')
    return int(word)


def _regex(line: Line, pattern: str) -> str:
    """Ask the C library, as the agent will: its dialect is not Python's."""
    if not pattern:
        raise line.error("an empty regular expression matches every line")
    if escape := re.search(r"(?<!\\)(?:\\\\)*(\\[dD])", pattern):
        raise line.error(f'an extended regular expression has no "{escape[1]}"; use [0-9]')
    libc, reg_extended = ctypes.CDLL(None), 1
    compiled, reason = ctypes.create_string_buffer(256), ctypes.create_string_buffer(128)
    if status := libc.regcomp(compiled, pattern.encode(), reg_extended):
        libc.regerror(status, compiled, reason, len(reason))
        raise line.error(f'"{pattern}" is not an extended regular expression: '
                         f"{reason.value.decode()}")
    libc.regfree(compiled)
    return pattern


def _split_outcome(words: Sequence[str]) -> tuple[Sequence[str], str]:
    if words and words[-1].lower() in _OUTCOMES:
        return words[:-1], words[-1].lower()
    return words, "ok"


class _Script:
    """The rules and operations of a scenario, either with the diagnostic patches or without."""

    def __init__(self, subject: Workload, lines: Sequence[Line], diagnostics: bool) -> None:
        self.rules: tuple[Rule, ...] = ()
        self.ops: list[Op] = []
        self._workload = subject
        self._texts: list[str] = []
        self._armed: set[str] = set()
        self._started: Line | None = None
        self._set_up = self._loaded = False

        commands: dict[str, Callable[[Line, Sequence[str]], None]] = {
            "arm": self._arm, "disarm": self._disarm, "fire": self._fire, "step": self._step,
            "action": self._action, "start": self._start, "join": self._join,
            "wait": self._wait, "mark": self._mark, "expect": self._expect,
        }
        body = []
        for line in lines:
            words = list(line.words)
            if words[0].lower() in _CONDITIONS:
                condition = words.pop(0).lower()
                if not words or words[0].lower() in (*_CONDITIONS, *_HEADERS):
                    raise line.error(f"{condition} goes before one of {', '.join(commands)}")
                if _CONDITIONS[condition] != diagnostics:
                    continue
            command = _choose(line, "command", words[0], (*commands, *_CONDITIONS, *_HEADERS))
            body.append((line, command, words[1:]))

        named = {args[0].lower() for _, command, args in body if command == "step" and args}
        if "load" not in named:
            self._unjudged("load")
            if "setup" not in named:
                self._unjudged("setup")
        for line, command, args in body:
            commands[command](line, args)
        if self._started:
            raise self._started.error('this "start" has no "join"')
        self.ops.append(("disarm",))
        for name in ("recover", "verify", "teardown"):
            self._unjudged(name)

    def _unjudged(self, step: str) -> None:
        self._emit_step(_NO_LINE, "auto", step)

    def _emit_step(self, id: str, want: str, step: str) -> None:
        self.ops.append(("step", id, want, step))
        if step in ("load", "recover", "teardown"):
            self._loaded = step != "teardown"
        if step in ("setup", "recover", "teardown"):
            self._set_up = step != "teardown"

    def _named(self, word: str) -> list[Rule]:
        exact = [rule for rule in self.rules if rule.name == word.lower()]
        return exact or [rule for rule in self.rules if rule.is_called(word)]

    def _rule(self, line: Line, word: str) -> Rule:
        found = self._named(word)
        if len(found) > 1:
            raise line.error(f'"{word}" could be {" or ".join(rule.name for rule in found)}')
        if not found:
            names = {name for rule in self.rules
                     for name in (rule.name, rule.name.split(".", 1)[-1])}
            raise line.error(errors.unknown("earlier rule", word, names))
        return found[0]

    def _define(self, line: Line, text: str) -> Rule:
        """The rule that `text` names or repeats, or else a new one."""
        if ":" not in text and self._named(text):
            return self._rule(line, text)
        try:
            new = rules.parse_all([*self._texts, text])[-1]
            rules.check_devices([new], self._workload.devices)
        except errors.UserError as error:
            raise line.error(str(error)) from None
        if re.search(r"[:,]\s*phase\s*=", text, re.IGNORECASE):
            raise line.error('a scenario\'s rule has no "phase": its line says when it is armed')
        for rule in self.rules:
            if rule == dataclasses.replace(new, port=rule.port):
                return rule
            if rule.name == new.name:
                raise line.error(f'another rule is called "{rule.name}"; '
                                 "give this one a name of its own, as in KIND.NAME")
        self._texts.append(text)
        self.rules += (new,)
        return new

    def _arm(self, line: Line, args: Sequence[str]) -> None:
        _need(line, len(args) == 1, "arm RULE")
        rule = self._define(line, args[0])
        if rule.directory in self._armed:
            raise line.error(f'"{rule.name}" is armed already; disarm it first')
        self._armed.add(rule.directory)
        self.ops.append(("arm", rule.directory))
        if rule.fires:
            self.ops.append(("fire", rule.directory))

    def _disarm(self, line: Line, args: Sequence[str]) -> None:
        _need(line, len(args) == 1, "disarm NAME")
        rule = self._rule(line, args[0])
        if rule.directory not in self._armed:
            raise line.error(f'"{rule.name}" is not armed')
        self._armed.remove(rule.directory)
        self.ops.append(("disarm", rule.directory))

    def _fire(self, line: Line, args: Sequence[str]) -> None:
        _need(line, len(args) == 1, "fire NAME|RULE")
        text = args[0]
        kinds = [kind.name for kind in schema.load().kinds.values() if "fire" in kind.attributes]
        is_new = ":" in text or not self._named(text)
        if is_new and re.split(r"[.:]", text)[0].lower() in kinds and "fire=" not in text.lower():
            text += ",fire=1" if ":" in text else ":fire=1"
        rule = self._define(line, text)
        if rule.kind not in kinds:
            raise line.error(f"{rule.kind} cannot be fired, only armed; {', '.join(kinds)} can")
        # The agent counts the hits of armed rules only.
        if rule.directory not in self._armed:
            self._armed.add(rule.directory)
            self.ops.append(("arm", rule.directory))
        self.ops.append(("fire", rule.directory))

    def _step(self, line: Line, args: Sequence[str]) -> None:
        _need(line, len(args) in (1, 2), "step NAME [ok|fails|may-fail]")
        step = _choose(line, "step", args[0], _STEPS)
        want = _choose(line, "outcome", args[1], _OUTCOMES) if args[1:] else "ok"
        if want != "ok" and step not in _STEPS_THAT_CAN_FAIL:
            raise line.error(f"{step} must succeed; only {', '.join(_STEPS_THAT_CAN_FAIL)} "
                             "can be expected to fail")
        if step == "load" and self._loaded:
            raise line.error('the workload is loaded already; "step teardown" unloads it')
        if step in ("setup", "teardown") and not self._loaded:
            raise line.error(f'{step} needs a "step load" before it')
        if step in ("run", "verify"):
            self._need_setup(line)
        # These are what a snapshot holds, and no rule can have made them fail.
        leading = step in ("load", "setup") and all(op[:2] == ("step", _NO_LINE) for op in self.ops)
        if leading and want == "ok":
            self._unjudged(step)
        else:
            self._emit_step(str(line.number), want, step)

    def _need_setup(self, line: Line) -> None:
        if not self._set_up:
            raise line.error('this needs a "step setup" before it')

    def _call(self, line: Line, args: Sequence[str]) -> Op:
        """The name, function and arguments of an action."""
        if not self._workload.actions:
            raise line.error(f"the workload {self._workload.name} has no actions")
        name = _choose(line, "action", args[0], self._workload.actions)
        self._need_setup(line)
        return (name, "action_" + name.replace("-", "_"), *args[1:])

    def _action(self, line: Line, args: Sequence[str]) -> None:
        args, want = _split_outcome(args)
        _need(line, bool(args), "action NAME ARGS... [fails|may-fail]")
        self.ops.append(("step", str(line.number), want, *self._call(line, args)))

    def _start(self, line: Line, args: Sequence[str]) -> None:
        words = [word.lower() for word in args]
        _need(line, words == ["step", "run"] or (words[:1] == ["action"] and len(words) > 1),
              'start action NAME ARGS..." or "start step run')
        if words[-1] in _OUTCOMES:
            raise line.error(f'"{args[-1]}" belongs on the "join" line')
        if self._started:
            raise line.error(f'what line {self._started.number} started needs its "join" first')
        self._need_setup(line)
        self._started = line
        call = ("run", "step_run") if words[0] == "step" else self._call(line, args[1:])
        self.ops.append(("start", *call))

    def _join(self, line: Line, args: Sequence[str]) -> None:
        _need(line, len(args) <= 1, "join [fails|may-fail]")
        want = _choose(line, "outcome", args[0], _OUTCOMES) if args else "ok"
        if not self._started:
            raise line.error('this "join" has no "start"')
        self._started = None
        self.ops.append(("join", str(line.number), want))

    def _wait(self, line: Line, args: Sequence[str]) -> None:
        _need(line, len(args) == 1, "wait SECONDS")
        self.ops.append(("wait", _milliseconds(line, args[0])))

    def _mark(self, line: Line, args: Sequence[str]) -> None:
        _need(line, not args, "mark")
        self.ops.append(("mark",))

    def _expect(self, line: Line, args: Sequence[str]) -> None:
        _need(line, bool(args), "expect log|no-log|injected ...")
        what = _choose(line, "expectation", args[0], ("log", "no-log", "injected"))
        if what == "injected":
            _need(line, len(args) in (3, 4), "expect injected NAME MIN [MAX]")
            least = _count(line, args[2])
            most = _count(line, args[3]) if args[3:] else _MAX_COUNT
            if least > most:
                raise line.error(f"no count is at least {least} and at most {most}")
            self.ops.append(("expect-injected", str(line.number),
                             self._rule(line, args[1]).directory, str(least), str(most)))
            return
        state, keyword = ("present", "within") if what == "log" else ("absent", "for")
        _need(line, len(args) == 2 or (len(args) == 4 and args[2].lower() == keyword),
              f"expect {what} REGEX [{keyword} SECONDS]")
        self.ops.append(("expect-log", str(line.number), state, _regex(line, args[1]),
                         _milliseconds(line, args[3]) if args[2:] else "0"))


@dataclasses.dataclass(frozen=True)
class Scenario:
    name: str
    path: Path
    description: str
    workload: Workload
    lines: tuple[Line, ...] = dataclasses.field(repr=False)

    def rules(self, diagnostics: bool) -> tuple[Rule, ...]:
        return _Script(self.workload, self.lines, diagnostics).rules

    def ops(self, diagnostics: bool) -> list[Op]:
        """What the agent does once the rules are made. An operation's ID is its line's number."""
        return _Script(self.workload, self.lines, diagnostics).ops

    def line(self, id: str) -> Line:
        return {str(line.number): line for line in self.lines}[id]


def _workload(line: Line) -> Workload:
    _need(line, len(line.words) == 2, "workload NAME|PATH")
    word = line.words[1]
    beside = line.path.parent / word
    is_path = word.lower() not in workload.names() and ("/" in word or beside.is_dir())
    try:
        return workload.find(beside.absolute() if is_path else word)
    except errors.UserError as error:
        raise line.error(str(error)) from None


def load(path: Path, instead: Workload | None = None) -> Scenario:
    """A copy that has been moved away from its workload is given that as `instead`."""
    headers: dict[str, Line] = {}
    body = []
    for line in textfile.read(path):
        keyword = line.words[0].lower()
        if keyword not in _HEADERS:
            body.append(line)
        elif headers.setdefault(keyword, line) is not line:
            raise line.error(f"line {headers[keyword].number} has given the {keyword} already")
    if "workload" not in headers:
        for line in body:
            if difflib.get_close_matches(line.words[0].lower(), ["workload"]):
                _choose(line, "command", line.words[0], _HEADERS)
        raise errors.UserError(f'{path}: a scenario needs a line "workload NAME|PATH"')
    description = " ".join(headers["description"].words[1:]) if "description" in headers else ""
    scenario = Scenario(path.stem, path, description, instead or _workload(headers["workload"]),
                        tuple(body))
    for diagnostics in (False, True):
        scenario.ops(diagnostics)
    return scenario


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*" + SUFFIX))


def shipped() -> list[Scenario]:
    return [load(FOLDER / (name + SUFFIX)) for name in names()]


def find(name_or_path: str) -> Scenario | None:
    """A shipped scenario by its name, or any by its file. None leaves the word to the workloads."""
    path = Path(name_or_path)
    if name_or_path.lower() in names():
        return load(FOLDER / (name_or_path.lower() + SUFFIX))
    if name_or_path.lower() in workload.names():
        return None
    if path.suffix.lower() == SUFFIX or path.is_file():
        return load(path)
    return None
