# SPDX-License-Identifier: GPL-2.0
"""Show or remove the cached kernels, builds and snapshots."""

import argparse
from collections import Counter

from ...build import cache


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("list", "clean"))
    parser.add_argument("kinds", nargs="*", metavar="KIND",
                        help='only the entries of these kinds, as "list" names them')


def _kind(name: str) -> str:
    return name.rpartition("-")[0] or name


def main(args: argparse.Namespace) -> int:
    names = [name for name in cache.names() if not args.kinds or _kind(name) in args.kinds]
    sizes: Counter[str] = Counter()
    for name in names:
        sizes[_kind(name)] += cache.size(name)
        if args.action == "clean":
            cache.remove(name)
    for kind, size in sizes.most_common():
        print(f"{size / 2**20:8.0f} MiB  {kind}")
    print(f"{sizes.total() / 2**20:8.0f} MiB  {'removed from' if args.action == 'clean' else 'in'}",
          cache.root())
    return 0
