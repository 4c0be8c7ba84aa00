# SPDX-License-Identifier: GPL-2.0
"""Reading back the JSON that runs and sweeps have left, which may be damaged."""

import functools
import json
import types
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ..errors import UserError
from . import textfile

MAX_BYTES = 64 << 20

T = TypeVar("T")

_hints: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


def parse(data: bytes, where: object) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise UserError(f"{where} is larger than {MAX_BYTES >> 20} MiB")
    try:
        content = json.loads(data, parse_constant=int)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{where} is damaged: {error}") from None
    if not isinstance(content, dict):
        raise UserError(f"{where} is damaged: it is not a JSON object")
    return content


def read(path: Path) -> dict[str, Any]:
    return parse(textfile.bytes_of(path, MAX_BYTES), path)


def fits(value: object, hint: Any) -> bool:
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if isinstance(hint, types.UnionType):
        return any(fits(value, choice) for choice in arguments)
    if isinstance(value, list) and origin is list:
        return all(fits(item, arguments[0]) for item in value)
    if isinstance(value, dict) and origin is dict:
        return all(fits(item, arguments[1]) for item in value.values())
    if isinstance(value, (int, float)) and not abs(value) < 2**63:
        return False
    return hint is Any or isinstance(value, (int, float) if origin is float else origin)


def build(kind: type[T], fields: dict[str, Any], where: object) -> T:
    """A dataclass from its fields, each of which has to be of its type."""
    hints = _hints(kind)
    for name, value in fields.items():
        if name in hints and not fits(value, hints[name]):
            raise UserError(f"{where} is damaged: {name} cannot be {str(value)[:40]!r}")
    try:
        return kind(**fields)
    except (TypeError, ValueError) as error:
        raise UserError(f"{where} is damaged: {error}") from None
