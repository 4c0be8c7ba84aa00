# SPDX-License-Identifier: GPL-2.0
"""A RULE on the command line: KIND[.NAME]:key=value,..."""

import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..errors import UserError, unknown
from . import schema

PHASES = ("load", "setup", "run", "idle", "recover", "teardown")
DEFAULT_PHASES = ("setup", "run", "idle")
MAX_RULES = 64

_PHASE = schema.Attribute("phase", "enum", "When the rule is armed.", values=PHASES)


@dataclass(frozen=True)
class Rule:
    kind: str
    name: str                       # KIND or KIND.NAME
    device: str                     # * for every device
    phase: str                      # empty for DEFAULT_PHASES
    settings: Mapping[str, str] = dataclasses.field(hash=False)
    port: str = "port1"
    after: "Rule | None" = None

    def __str__(self) -> str:
        pairs = {"device": self.device.strip("*"), "phase": self.phase, **self.settings}
        text = ",".join(f"{key}={value}" for key, value in pairs.items() if value)
        return f"{self.name}:{text}" if text else self.name

    @property
    def directory(self) -> str:
        return f"{self.port}/{self.name}"

    def value(self, key: str) -> str:
        """An attribute as the module has it, defaults included."""
        if key == "times" and key not in self.settings and self.value("duration_ms") != "0":
            return "-1"
        return self.settings.get(key, schema.load().kinds[self.kind].attributes[key].default)

    def meets(self, condition: schema.Condition) -> bool:
        return all(self.value(key) in values for key, values in condition.items())

    @property
    def breaks_promises(self) -> bool:
        """Whether a correct ULP may hang or return wrong data under this fault."""
        return any(map(self.meets, schema.load().kinds[self.kind].breaks_promises))

    @property
    def goes_unnoticed(self) -> bool:
        """Whether a reliable connection has to hide this fault from the application."""
        return any(map(self.meets, schema.load().kinds[self.kind].unnoticed))

    @property
    def grade(self) -> schema.Grade:
        return next(item for item in schema.load().kinds[self.kind].grades if self.meets(item.when))

    @property
    def fires(self) -> bool:
        """Whether it goes off as soon as it is armed. One that waits for a stall does then."""
        return self.settings.get("fire") == "1" and not (self.after and self.after.stall_ms)

    @property
    def is_in_ulp(self) -> bool:
        return schema.load().kinds[self.kind].is_in_ulp

    @property
    def is_from_peer(self) -> bool:
        return schema.load().kinds[self.kind].is_from_peer

    @property
    def is_of_allocations(self) -> bool:
        return "alloc" in schema.load().kinds[self.kind].events

    @property
    def stall_ms(self) -> int:
        """For how long a hit keeps a task from running."""
        stalls = "place" in schema.load().kinds[self.kind].events
        return -(-int(self.value("delay_us")) // 1000) if stalls else 0

    def writes(self, seed: int = 0) -> list[tuple[str, str]]:
        """The attributes to write before it is enabled."""
        values = {key: value for key, value in self.settings.items() if key != "fire"}
        if self.after:
            values["after"] = self.after.directory
        if self.settings.get("fire") == "1":
            values.setdefault("packet", "none")
        if seed and "probability" in values:
            values.setdefault("seed", str(seed))
        return list(values.items())

    def is_called(self, word: str) -> bool:
        return word.lower() in (self.kind, self.name, self.name.partition(".")[2])


def _settings(kind: schema.Kind, text: str) -> dict[str, str]:
    attributes = {**kind.attributes, "device": schema.load().device, "phase": _PHASE}
    del attributes["enable"]
    settings = {}
    for pair in filter(None, map(str.strip, text.split(","))):
        key, _, value = (part.strip() for part in pair.partition("="))
        key = key.lower()
        if key not in attributes:
            raise ValueError(unknown(f"{kind.name} attribute", key, attributes))
        if not value:
            raise ValueError(f'{key} has no value; write "{key}=VALUE"')
        if key in settings:
            raise ValueError(f"{key} is given twice")
        settings[key] = attributes[key].check(value)
    return settings


def _check_together(rule: Rule, kind: schema.Kind) -> None:
    for key in kind.requires:
        if key not in rule.settings:
            choices = ", ".join(kind.attributes[key].values)
            raise ValueError(f"{kind.name} needs {key}=, "
                             + (f"one of {choices}" if choices else "a FUNCTION or a FILE:LINE"))
    if rule.is_in_ulp and rule.device != "*":
        raise ValueError(f"{kind.name} acts on the ULP's code, and takes no device")
    for conflict in kind.conflicts:
        for key in conflict.forbids:
            if rule.meets(conflict.when) and rule.value(key) != kind.attributes[key].default:
                raise ValueError(f"{key} cannot be used here. {conflict.doc}")
    values = {key: rule.value(key).lower() for key in kind.attributes}
    for never in kind.never:
        if all(values.get(key, "") in allowed for key, allowed in never.when.items()):
            for key, allowed in never.needs.items():
                if values.get(key) and values[key] not in allowed:
                    raise ValueError(f"{key}={values[key]} can never match. {never.doc}")
    if int(rule.settings.get("min_len", 0)) > int(rule.settings.get("max_len", 1 << 32)):
        raise ValueError("min_len is above max_len")


def _predecessor(word: str, earlier: Sequence[Rule]) -> Rule:
    for rule in reversed(earlier):
        if rule.is_called(word):
            return rule
    raise ValueError(unknown("earlier rule", word, (rule.name for rule in earlier)))


def _parse(text: str, earlier: Sequence[Rule]) -> Rule:
    tree = schema.load()
    head, _, tail = text.partition(":")
    name = head.strip().lower()
    word, dot, label = name.partition(".")
    if word not in tree.kinds:
        raise ValueError(unknown("fault", word, tree.kinds))
    if dot and not re.fullmatch(r"[a-z0-9_.-]+", label) or len(name) > tree.name_length:
        raise ValueError(f"a rule's name has letters, digits and _ . - and at most "
                         f"{tree.name_length} characters")
    kind = tree.kinds[word]
    settings = _settings(kind, tail)
    device = settings.pop("device", "*")
    if re.fullmatch(r"(client|server)\d+", device, re.IGNORECASE):
        device = device.lower()
    phase = settings.pop("phase", "load" if kind.events == ("register",) else "")
    after = _predecessor(settings["after"], earlier) if "after" in settings else None
    if phase == "recover" and not after:
        if not earlier:
            raise ValueError("phase=recover needs an earlier rule, to recover from")
        after = earlier[-1]
    rule = Rule(word, name, device, phase, settings, f"port{len(earlier) + 1}", after)
    _check_together(rule, kind)
    return rule


def parse_all(texts: Iterable[str]) -> tuple[Rule, ...]:
    """The rules of one case. Each gets a port of its own."""
    rules: list[Rule] = []
    for text in texts:
        if len(rules) == MAX_RULES:
            raise UserError(f"a case has at most {MAX_RULES} rules")
        try:
            rules.append(_parse(text, rules))
        except ValueError as error:
            raise UserError(f'rule "{text}": {error}') from None
    return tuple(rules)


def check_devices(rules: Iterable[Rule], devices: Sequence[str]) -> None:
    for rule in rules:
        if rule.device not in ("*", *devices):
            raise UserError(f'rule "{rule}": {unknown("device", rule.device, devices)}')
