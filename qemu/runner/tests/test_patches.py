"""Reading users' patches."""

import gzip

import pytest

from runner.build import patches
from runner.errors import UserError

PATCH = "--- a/net/rds/ib.c\n+++ b/net/rds/ib.c\n@@ -1,2 +1,2 @@\n one\n-two\n+three\n"
RENAME = ("diff --git a/net/rds/a.c b/net/rds/b.c\nsimilarity index 100%\n"
          "rename from net/rds/a.c\nrename to net/rds/b.c\n")


def read(tmp_path, data):
    (tmp_path / "patch").write_bytes(data)
    return patches.read(tmp_path / "patch")


@pytest.mark.parametrize("text", [
    PATCH, PATCH.replace(" a/", " ").replace(" b/", " "), PATCH.replace("\n", "\r\n"),
    "\ufeff" + PATCH, PATCH[:-1],
    f"Subject: +++ b/fs/x.c\n\n+++ b/fs/y.c\n---\n{PATCH}-- \n2.39\n"])
def test_the_files_of_a_patch_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text.encode()).files == ("net/rds/ib.c",)


def test_both_names_of_a_file_that_is_renamed(tmp_path):
    assert set(read(tmp_path, RENAME.encode()).files) == {"net/rds/a.c", "net/rds/b.c"}


@pytest.mark.parametrize("data, cause", [
    (PATCH.encode("utf-16"), "UTF-16"), (gzip.compress(PATCH.encode()), "compressed"),
    (b"", "No valid patches"), (PATCH[:-8].encode(), "corrupt patch"),
    (PATCH.replace("net/rds/", "").encode(), "top of a kernel tree"),
    (PATCH.replace("net/rds/", "net/../../").encode(), "top of a kernel tree"),
    (b"x" * (patches.MAX_BYTES + 1), "larger than 16 MiB")], ids=range(7))
def test_a_patch_is_refused_for_its_cause(tmp_path, data, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, data)
