# SPDX-License-Identifier: GPL-2.0
"""Write one HTML page from the folders of sweeps, or a mail from a finding or a gate."""

import argparse
import sys
from pathlib import Path

from ... import terminal
from ...errors import UserError
from ...html import page
from ...objectives.gate import reply
from ...objectives.gate.summary import RESULT
from ...output import finding, mail
from ...results import folder as results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="a sweep's --out")
    parser.add_argument("-o", "--out", type=Path, metavar="FILE",
                        help="the page (default: report.html in the first DIR)")
    parser.add_argument("--mail", action="store_true",
                        help="print a bug report of the finding in DIR or, if that is a gate's, a "
                             "reply to the patch. Nothing is sent")


def _mail(args: argparse.Namespace) -> int:
    if len(args.folders) > 1 or args.out:
        raise UserError("--mail prints one finding, and takes no --out")
    folder = args.folders[0]
    print(terminal.plain(reply.render(folder) if (folder / RESULT).exists()
                         else mail.render(finding.load(folder))))
    return 0


def main(args: argparse.Namespace) -> int:
    if args.mail:
        return _mail(args)
    # A folder named twice would have its left-out cases counted twice.
    folders = list({folder.resolve(): folder for folder in args.folders}.values())
    text = page.render(folders)
    out = args.out or folders[0] / "report.html"
    try:
        out.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise UserError(f"cannot write {out}: {error.strerror}") from error
    if missing := results.missing_shards(folders):
        print(f"rxe-fi: the report lacks shard {', '.join(missing)}", file=sys.stderr)
    print(out)
    return 0
