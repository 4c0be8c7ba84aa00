# SPDX-License-Identifier: GPL-2.0
"""Write one HTML page from the folders of sweeps or their shards."""

import argparse
import sys
from pathlib import Path

from ...errors import UserError
from ...html import page
from ...sweep import store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="a sweep's --out")
    parser.add_argument("-o", "--out", type=Path, metavar="FILE",
                        help="the page (default: report.html in the first DIR)")


def main(args: argparse.Namespace) -> int:
    # A folder named twice would have its left-out cases counted twice.
    folders = list({folder.resolve(): folder for folder in args.folders}.values())
    text = page.render(folders)
    out = args.out or folders[0] / "report.html"
    try:
        out.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise UserError(f"cannot write {out}: {error.strerror}") from error
    if missing := store.missing_shards(folders):
        print(f"rxe-fi: the report lacks shard {', '.join(missing)}", file=sys.stderr)
    print(out)
    return 0
