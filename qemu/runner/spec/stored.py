# SPDX-License-Identifier: GPL-2.0
"""The JSON files that runs and sweeps leave. One that is read back may be damaged."""

import functools
import json
import os
import typing
from pathlib import Path
from typing import Any, TypeVar

import cattrs

from ..errors import UserError
from . import textfile

FORMAT = 1
MAX_BYTES = 64 << 20

T = TypeVar("T")


def replace_text(path: Path, text: str) -> None:
    """Writes a file so that a reader sees either all of the old text or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(path.name + ".new")
    draft.write_text(text)
    os.replace(draft, path)


def write(path: Path, content: dict[str, Any], indent: int | None = 1) -> None:
    replace_text(path, json.dumps({"format": FORMAT} | content, indent=indent) + "\n")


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
    """The fields other than the format, which has to be one that we know."""
    content = parse(textfile.bytes_of(path, MAX_BYTES), path)
    if not isinstance(version := content.pop("format", None), int):
        raise UserError(f"{path} is damaged: it does not say which format it has")
    if version != FORMAT:
        raise UserError(f"{path} has format {version}, from a newer rxe-fi; "
                        f"this one reads up to {FORMAT}")
    return content


def _exactly(value: Any, kind: type) -> Any:
    """By itself cattrs would make a text of a number, and a list of a text."""
    if not isinstance(value, (int, float) if kind is float else kind) or (
            kind in (int, float) and not abs(value) < 2**63):
        raise ValueError(f"{str(value)[:40]!r} is no {kind.__name__}")
    return value


@functools.cache
def _converter() -> cattrs.Converter:
    converter = cattrs.Converter(detailed_validation=False)
    for kind in str, int, float, bool, Path:
        converter.register_structure_hook(kind, _exactly)
    converter.register_structure_hook_func(
        lambda hint: typing.get_origin(hint) is list,
        lambda value, hint: [converter.structure(item, *typing.get_args(hint))
                             for item in _exactly(value, list)])
    return converter


def build(kind: type[T], value: object, where: object) -> T:
    """A dataclass or a container from its JSON, all of which has to be of the right type."""
    try:
        return _converter().structure(value, kind)
    except KeyError as error:
        raise UserError(f"{where} is damaged: it has no {error}") from None
    except (TypeError, ValueError, AttributeError) as error:
        raise UserError(f"{where} is damaged: {error}") from None
