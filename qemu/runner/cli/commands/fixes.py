# SPDX-License-Identifier: GPL-2.0
"""Write the fixes of the known bugs as a series for each mailing list. Nothing is sent."""

import argparse
from pathlib import Path

from ...build import kernel as kernels
from ...errors import UserError
from ...output import fix_series


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kernel", default="debian-7.3",
                        help="the base: a kernel tree, or debian-X.Y (default: %(default)s)")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR",
                        help="a new folder, which gets one for each series")


def main(args: argparse.Namespace) -> int:
    if args.out.exists() and any(args.out.iterdir()):
        raise UserError(f"{args.out} is not empty")
    top = kernels.top_of(kernels.check_name(args.kernel))
    for folder, bugs in fix_series.write(top, args.out):
        print(f"{len(bugs):3} in {folder}")
    return 0
