# SPDX-License-Identifier: GPL-2.0
"""Manifests and known lists, as people save them."""

import codecs

import pytest

from runner.errors import UserError
from runner.spec import known, textfile, workload

MANIFEST = 'description A test\npaths 2\nulp rds_rdma a=1\nenv NAME "two words"\n'


def read(folder, data):
    (folder / "steps.sh").touch()
    (folder / "manifest").write_bytes(data)
    return workload.read(folder)


@pytest.mark.parametrize("data", [
    MANIFEST.replace("\n", "\r\n").encode(), MANIFEST.replace("\n", "\r").encode(),
    codecs.BOM_UTF8 + MANIFEST.encode(), MANIFEST.encode("utf-16"), MANIFEST.rstrip().encode(),
    MANIFEST.replace("paths ", "\n\t PATHS\t").replace("rds_rdma", "RDS-RDMA").encode(),
    ("# a comment\n" + MANIFEST.replace("2\n", '2 # and "another\n')).encode(),
])
def test_ways_of_saving_a_manifest_give_the_same_workload(tmp_path, data):
    plain = read(tmp_path, MANIFEST.encode())
    assert (plain.paths, plain.env) == (2, {"NAME": "two words"})
    assert read(tmp_path, data) == plain


@pytest.mark.parametrize("line, cause", [
    (b"recovry 5", 'no key "recovry"; did you mean "recovery"?'),
    (b"paths 1", "paths was already given on line 2"),
    (b"recovery soon", '"soon" is not a whole number'),
    (b"env A", 'write "env NAME VALUE"'),
    (b'env A "b', "a double quote is not closed"),
    (b"file absent", 'there is no file "absent"'),
    (b"source drivers/../../etc", "not a folder within"),
    (b"env A \xe9", "not UTF-8"),
    (b"env A \x1e", "control character"),
    (b"env A " + b"x" * 5000, "longer than"),
])
def test_a_bad_line_is_named_with_its_cause(tmp_path, line, cause):
    with pytest.raises(UserError) as error:
        read(tmp_path, MANIFEST.encode() + line)
    assert str(error.value).startswith(f"{tmp_path}/manifest:5: ") and cause in str(error.value)


def test_a_file_that_is_too_large_is_refused(tmp_path):
    with pytest.raises(UserError, match="larger than 1 MiB"):
        read(tmp_path, b"\n" * (textfile.MAX_BYTES + 1))


def test_a_folder_that_is_too_deep_is_refused(tmp_path):
    (tmp_path / "/".join("a" * (workload.MAX_DEPTH + 1))).mkdir(parents=True)
    (tmp_path / "Kbuild").touch()
    with pytest.raises(UserError, match="nested more than"):
        read(tmp_path, b"kbuild .")


def test_a_known_list_ignores_case_spacing_and_comments(tmp_path):
    path = tmp_path / "known"
    path.write_bytes(codecs.BOM_UTF8 + b"# why\r\n\r\n\twarning  IN foo # seen before\r\n")
    assert "WARNING in foo" in known.load([path])
    assert "WARNING in bar" not in known.load([path])
