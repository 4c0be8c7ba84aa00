# SPDX-License-Identifier: GPL-2.0
"""The copy of a user's tree in which its kernel is built."""

import os
import shutil

from runner.build import mirror


def update(folder, copy):
    copy.mkdir(exist_ok=True)
    files = mirror.listing(folder, copy)
    mirror.update(folder, copy, files)
    return mirror.digest(files)


def test_only_what_differs_in_a_fresh_clone_is_written(tmp_path):
    tree, clone, copy = (tmp_path / name for name in ("tree", "clone", "copy"))
    for name in "same.c", "edited.c", "gone.c", "sub/script", ".mailmap", ".git", ".cache/big":
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text("1")
    (tree / "link").symlink_to("sub")
    first = update(tree, copy)
    assert sorted(os.listdir(copy)) == sorted([mirror.LISTING, ".mailmap", "edited.c", "gone.c",
                                               "link", "same.c", "sub"])
    (copy / "same.o").write_text("built")
    os.utime(copy / "same.c", (5, 5))
    shutil.copytree(tree, clone, symlinks=True, copy_function=shutil.copy)
    assert update(clone, copy) == first

    times = os.stat(clone / "edited.c")
    (clone / "edited.c").write_text("2")
    os.utime(clone / "edited.c", ns=(times.st_atime_ns, times.st_mtime_ns))
    (clone / "gone.c").unlink()
    (clone / "sub/script").chmod(0o755)
    assert update(clone, copy) != first
    assert (copy / "edited.c").read_text() == "2" and os.access(copy / "sub/script", os.X_OK)
    assert (copy / "same.c").stat().st_mtime == 5 and (copy / "same.o").exists()
    assert not (copy / "gone.c").exists() and os.readlink(copy / "link") == "sub"
