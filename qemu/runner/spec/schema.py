# SPDX-License-Identifier: GPL-2.0
"""The configfs schema, and the checking of a value against it."""

import errno
import functools
import ipaddress
import itertools
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from .. import paths
from ..errors import unknown

Condition = Mapping[str, Container[str]]

# From the most real to the least.
GRADES = ("hardware", "contract", "beyond")
HARDWARE, _, BEYOND = GRADES

# A fault of this weight or less makes the ULP recover.
DISRUPTIVE = 2.0


def least_real(grades: Iterable[str]) -> str:
    """What needs no fault can happen on hardware."""
    return max(grades, key=GRADES.index, default=HARDWARE)


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str
    doc: str
    default: str = ""
    access: str = "rw"
    min: int = 0
    max: int = 0
    max_length: int = 0
    values: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()
    printed: Mapping[str, list[int | str]] = field(default_factory=dict)
    logged: Mapping[int, list[str]] = field(default_factory=dict)

    def check(self, text: str) -> str:
        """The value in its usual spelling. A ValueError says what the attribute takes."""
        if self.max_length and len(text) > self.max_length:
            raise ValueError(f"{self.name} takes at most {self.max_length} characters")
        value: str = getattr(self, "_" + self.type)(text)
        return value

    def _refuse(self, text: str, takes: str) -> ValueError:
        return ValueError(f'{self.name} takes {takes}, not "{text}"')

    def _matching(self, text: str, pattern: str, takes: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise self._refuse(text, takes)
        return text

    def _bool(self, text: str) -> str:
        for value, words in (("1", "y yes on true"), ("0", "n no off false")):
            if text.lower() in (value, *words.split()):
                return value
        raise self._refuse(text, "0 or 1")

    def _int(self, text: str) -> str:
        number = _number(text)
        if number is None or not self.min <= number <= self.max:
            raise self._refuse(text, f"a whole number from {self.min} to {self.max}")
        return str(number)

    def _percent(self, text: str) -> str:
        takes = "a percentage from 0 to 100, with at most four decimals"
        if float(self._matching(text, r"\d+(\.\d{1,4})?", takes)) > 100:
            raise self._refuse(text, takes)
        return text

    def _enum(self, text: str) -> str:
        for prefix in ("", *self.prefixes):
            word = text.lower().removeprefix(prefix.lower())
            if word in self.values:
                return word
        said = text.lower().replace("_", " ") if _number(text) is None else str(_number(text))
        for word, forms in self.printed.items():
            if said in (str(form).lower() for form in forms):
                return word
        raise ValueError(unknown(self.name, text, self.values))

    def _errno(self, text: str) -> str:
        word = text.removeprefix("-").upper()
        names = [name for name in dir(errno) if name.startswith("E")]
        if _number(word) is not None:
            number = int(self._int(word))
        elif word in names:
            number = getattr(errno, word)
        else:
            raise ValueError(unknown(self.name, text, map(str.lower, names)))
        return _ERRNO_ALIASES.get(number) or errno.errorcode.get(number) or str(number)

    def _name(self, text: str) -> str:
        return self._matching(text, r"[\w.-]+", "letters, digits and _ . -")

    def _address(self, text: str) -> str:
        try:
            return str(ipaddress.ip_address(text))
        except ValueError:
            raise self._refuse(text, "an IPv4 or IPv6 address") from None

    def _mask(self, text: str) -> str:
        numbers = [_number(part) for part in text.split("/")]
        if len(numbers) > 2 or not all(n is not None and 0 <= n < 1 << 32 for n in numbers):
            raise self._refuse(text, "VALUE or VALUE/MASK, of 32 bits each")
        return text.lower()

    def _hex(self, text: str) -> str:
        return self._matching(text.lower(), r"([0-9a-f]{2})+", "pairs of hexadecimal digits")

    def _text(self, text: str) -> str:
        return self._matching(text, r"[!-~]+", "printable ASCII without spaces")


# Where Python's name for a number is one that the kernel does not have.
_ERRNO_ALIASES = {errno.EOPNOTSUPP: "EOPNOTSUPP", errno.EDEADLK: "EDEADLK"}


def _number(text: str) -> int | None:
    if re.fullmatch(r"0x[0-9a-f]{1,16}", text, re.IGNORECASE):
        return int(text, 16)
    return int(text) if re.fullmatch(r"-?[0-9]{1,20}", text) else None


@dataclass(frozen=True)
class Conflict:
    when: Condition
    forbids: tuple[str, ...]
    doc: str


@dataclass(frozen=True)
class Never:
    when: Condition
    needs: Condition
    doc: str


@dataclass(frozen=True)
class Grade:
    when: Condition
    grade: str
    driver: str = ""
    function: str = ""

    def __str__(self) -> str:
        return f"{self.grade} ({self.driver}, {self.function})" if self.driver else self.grade


@dataclass(frozen=True)
class _AtMost:
    limit: int

    def __contains__(self, value: object) -> bool:
        return int(str(value)) <= self.limit


@dataclass(frozen=True)
class Way:
    """One way in which a sweep tries a kind. The schema explains the fields."""

    kind: str
    text: str
    weight: float
    by: tuple[str, ...] = ()
    thorough: bool = False
    can_last: bool = False
    events: tuple[str, ...] = ()
    cue: str = ""

    @functools.cached_property
    def settings(self) -> tuple[tuple[str, str], ...]:
        pairs = (word.partition("=") for word in self.text.split(",") if word)
        return tuple((key, value) for key, _, value in pairs)

    @functools.cached_property
    def label(self) -> str:
        return f"{self.kind} {self.text} {self.cue}".rstrip()


@dataclass(frozen=True)
class Kind:
    name: str
    doc: str
    unit: str
    events: tuple[str, ...]
    filters: tuple[str, ...]
    own: tuple[str, ...]
    attributes: Mapping[str, Attribute]     # triggers, filters and its own
    requires: tuple[str, ...]
    conflicts: tuple[Conflict, ...]
    never: tuple[Never, ...]
    breaks_promises: tuple[Condition, ...]
    unnoticed: tuple[Condition, ...]
    ways: tuple[Way, ...]
    slows: tuple[Way, ...]
    slows_setup: tuple[Way, ...]
    removes_device: bool
    is_from_peer: bool
    grades: tuple[Grade, ...]
    names: tuple[str, ...]

    @property
    def is_in_ulp(self) -> bool:
        """Whether it acts on the ULP's code, and not on a device."""
        return "at" in self.attributes


@dataclass(frozen=True)
class Schema:
    kinds: Mapping[str, Kind]
    device: Attribute
    name_length: int


def _attribute(name: str, spec: Mapping[str, Any]) -> Attribute:
    fields = dict(spec, name=name, default=str(spec.get("default", "")))
    for key in ("values", "prefixes"):
        fields[key] = tuple(spec.get(key, ()))
    return Attribute(**{key: value for key, value in fields.items()
                        if key in Attribute.__dataclass_fields__})


def _flat(spec: object) -> Iterator[str]:
    if isinstance(spec, list):
        for item in spec:
            yield from _flat(item)
    else:
        yield str(spec)


def _values(spec: object) -> Container[str]:
    if isinstance(spec, dict):
        return _AtMost(spec["max"])
    return tuple(_flat(spec))


def _condition(spec: Mapping[str, Any]) -> Condition:
    return {key: _values(value) for key, value in spec.items()}


def _settings(way: Mapping[str, Any]) -> Iterator[str]:
    choices = [[f"{key}={value}" for value in values]
               for key, values in way.get("each", {}).items()]
    return (",".join(filter(None, words))
            for words in itertools.product(way.get("set", [""]), *choices))


def _kind(name: str, spec: Mapping[str, Any], tree: Mapping[str, Any]) -> Kind:
    specs = {**tree["trigger"], **{key: tree["filter"][key] for key in spec["filters"]},
             **spec["attributes"]}
    for key, default in spec.get("defaults", {}).items():
        specs[key] = dict(specs[key], default=default)
    return Kind(
        name, spec["doc"], spec["unit"], tuple(spec["events"]), tuple(spec["filters"]),
        tuple(spec["attributes"]), {key: _attribute(key, value) for key, value in specs.items()},
        tuple(spec.get("requires", ())),
        tuple(Conflict(_condition(item["when"]), tuple(item["forbids"]), item["doc"])
              for item in spec.get("conflicts", ())),
        tuple(Never(_condition(item.get("when", {})), _condition(item["needs"]), item["doc"])
              for item in tree["never"] if name in item.get("kinds", [name])),
        tuple(map(_condition, spec.get("breaks_promises", ()))),
        tuple(map(_condition, spec.get("unnoticed", ()))),
        tuple(Way(name, text, way["weight"], tuple(way.get("by", ())),
                  way.get("thorough", False), way.get("can_last", False),
                  (way["at"],) if "at" in way else tuple(spec["events"]), way.get("cue", ""))
              for way in spec.get("sweep", [{"weight": DISRUPTIVE, "thorough": True}])
              for text in _settings(way)),
        tuple(Way(name, text, 0) for text in spec.get("slows", ())),
        tuple(Way(name, text, 0, events=tuple(spec["events"]))
              for text in spec.get("slows_setup", ())),
        spec.get("removes_device", False), spec.get("from_peer", False),
        tuple(Grade(**dict(item, when=_condition(item.get("when", {}))))
              for item in spec["grades"]),
        (*spec.get("requires", ()), *spec.get("names", ())))


@functools.cache
def load() -> Schema:
    text = (paths.ROOT / "configfs-schema/rxe_fi.yaml").read_text()
    tree = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return Schema({name: _kind(name, spec, tree) for name, spec in tree["kinds"].items()},
                  _attribute("device", tree["port"]["device"]),
                  tree["limits"]["name_length"]["value"])
