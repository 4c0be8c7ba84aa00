# SPDX-License-Identifier: GPL-2.0
"""What has been read from builds, kept in memory only while those builds are in use."""

from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# The results that were asked for since the last forget_unused(), and those from before it.
_used: dict[Hashable, Any] = {}
_earlier: dict[Hashable, Any] = {}


def while_used(function: Callable[P, T]) -> Callable[P, T]:
    """Like functools.cache, which would keep a gigabyte for each build of a large ULP."""
    def remembered(*args: P.args, **keywords: P.kwargs) -> T:
        key = function, args, tuple(keywords.items())
        if key not in _used:
            _used.setdefault(key, _earlier[key] if key in _earlier else function(*args, **keywords))
        result: T = _used[key]
        return result

    return remembered


def forget_unused() -> None:
    """Drops what has not been asked for since the last call. No other thread may be at work."""
    _earlier.clear()
    _earlier.update(_used)
    _used.clear()
