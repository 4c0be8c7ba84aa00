"""Reading users' patches."""

import base64
import gzip
import quopri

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
    (b"", "it is empty"), (PATCH[:-8].encode(), "corrupt patch"),
    (PATCH.replace("net/rds/", "").encode(), "top of a kernel tree"),
    (PATCH.replace("net/rds/", "net/../../").encode(), "top of a kernel tree"),
    (b"x" * (patches.MAX_BYTES + 1), "larger than 16 MiB")], ids=range(7))
def test_a_patch_is_refused_for_its_cause(tmp_path, data, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, data)


def mail(number, body, encoding="8bit"):
    encode = {"base64": base64.encodebytes, "quoted-printable": quopri.encodestring}
    return (f"From 0 Mon Sep 17 00:00:00 2001\nFrom: A <a@example.org>\n"
            f"Subject: [PATCH v2 {number}/2] x\nContent-Type: text/plain; charset=utf-8\n"
            f"Content-Transfer-Encoding: {encoding}\n\n").encode() + encode.get(
                encoding, bytes)(body.encode()) + b"\n"


@pytest.mark.parametrize("encoding", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_each_mail_of_a_series_is_decoded(tmp_path, encoding, end):
    second = PATCH.replace("ib.c", "af_rds.c").replace("three", "x = " + "y" * 90)
    patch = read(tmp_path, mail(0, f"Since v1:\n\n{RENAME}") + mail(1, PATCH)
                 + mail(2, f"Why = so.\n---\n{second}".replace("\n", end), encoding))
    assert patch.files == ("net/rds/ib.c", "net/rds/af_rds.c")
    assert second in patch.diffs[1].text and "Why = so." in patch.description


def test_a_cover_letter_changes_nothing(tmp_path):
    assert read(tmp_path, mail(0, "Why.\n")).files == ()


def test_a_mail_of_the_series_that_has_lost_its_diff_is_refused(tmp_path):
    with pytest.raises(UserError, match=r'mail "\[PATCH v2 2/2\] x" in .* has no diff'):
        read(tmp_path, mail(1, PATCH) + mail(2, "<html>It was here.</html>\n"))


@pytest.mark.parametrize("name", ["drivers/block/rnbd/rnbd-clt.c", "drivers/net/veth.c",
                                  "include/net/smc.h", ".mailmap", "CREDITS"])
@pytest.mark.parametrize("old, new", [("a/", "b/"), ("", ""), ("kernel.orig/", "kernel/")])
@pytest.mark.parametrize("is_gits", [False, True])
def test_names_with_and_without_a_first_folder(tmp_path, name, old, new, is_gits):
    head = f"diff --git {old}{name} {new}{name}\n" if is_gits else ""
    text = PATCH.replace("a/net/rds/ib.c", old + name).replace("b/net/rds/ib.c", new + name)
    assert read(tmp_path, (head + text).encode()).files == (name,)
