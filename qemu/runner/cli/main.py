# SPDX-License-Identifier: GPL-2.0
"""Injects faults under RDMA ULPs in QEMU guests, and says whether they coped."""

import argparse
import errno
import importlib
import os
import pkgutil
import signal
import sys

from .. import __version__, host, terminal
from ..errors import UserError, unknown
from . import commands

_EXIT_STATUSES = ("exit status: 0 pass, 1 the kernel failed, 2 usage or set-up error, "
                  "3 a rule never fired, a changed line never ran or a failure may be new")


def command_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(commands.__path__)]


def make_parser(only: str = "") -> argparse.ArgumentParser:
    """With `only`, the other commands are not even imported."""
    parser = argparse.ArgumentParser(prog="rxe-fi", description=__doc__, epilog=_EXIT_STATUSES)
    parser.add_argument("--version", action="version", version=f"rxe-fi {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name in [only] if only else command_names():
        module = importlib.import_module(f"{commands.__name__}.{name}")
        doc = (module.__doc__ or "").strip()
        subparser = subparsers.add_parser(name, help=doc.partition("\n")[0], description=doc)
        module.add_arguments(subparser)
        subparser.set_defaults(main=module.main)
    return parser


def _dispatch(words: list[str]) -> int:
    if "_ARGCOMPLETE" in os.environ:
        from .commands import completion
        completion.answer(make_parser())
    name = words[0] if words and not words[0].startswith("-") else ""
    if name and name not in command_names():
        raise UserError(unknown("command", name, command_names()))
    try:
        parser = make_parser(name)
    except ModuleNotFoundError as error:
        if name == "doctor" and "--install" in words:
            host.install("python")
        else:
            host.need("python")
        importlib.invalidate_caches()
        try:
            parser = make_parser(name)
        except ModuleNotFoundError:
            raise UserError(f"{sys.executable} lacks the module {error.name}") from None
    args = parser.parse_args(words)
    status: int = args.main(args)
    sys.stdout.flush()
    return status


def main() -> int:
    try:
        return _dispatch(sys.argv[1:])
    except UserError as error:
        print(terminal.plain(f"rxe-fi: {error}"), file=sys.stderr)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        hint = '; "rxe-fi cache clean" makes room' if error.errno == errno.ENOSPC else ""
        print(terminal.plain(f"rxe-fi: {where}{error.strerror or error}{hint}"), file=sys.stderr)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception:
        # Python's own status would be 1, which means that the kernel failed.
        sys.excepthook(*sys.exc_info())
    return 2
