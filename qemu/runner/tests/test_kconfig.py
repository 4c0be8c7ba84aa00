"""Kernel options in fragments and manifests."""

import pytest

from runner.errors import UserError
from runner.spec import kconfig, workload


def test_a_later_fragment_overrides_an_earlier_one(tmp_path):
    (tmp_path / "a").write_text('CONFIG_A=y\n# a remark\nCONFIG_B=m\nCONFIG_S="a | b"\n')
    (tmp_path / "b").write_bytes(b"\xef\xbb\xbf# CONFIG_A is not set\r\nCONFIG_N = 0x10\r\n")
    options = kconfig.read([tmp_path / "a", tmp_path / "b"])
    assert kconfig.fragment(options).splitlines() == [
        "# CONFIG_A is not set", "CONFIG_B=m", 'CONFIG_S="a | b"', "CONFIG_N=0x10"]
    assert kconfig.unmet(options, {"CONFIG_B": "y", "CONFIG_S": '"a | b"'}) == {
        "CONFIG_B": "m", "CONFIG_N": "0x10"}


def test_a_bad_line_is_named(tmp_path):
    (tmp_path / "a").write_text("CONFIG_A=y\nenable KASAN\n")
    with pytest.raises(UserError, match=r'a:2: "enable KASAN" is not a kernel option'):
        kconfig.read([tmp_path / "a"])


def test_a_manifest_takes_a_name_alone_as_built_in_or_module(tmp_path):
    (tmp_path / "manifest").write_text("config SMC CONFIG_TUN=y\n")
    (tmp_path / "steps.sh").touch()
    options = workload.read(tmp_path).options
    assert not kconfig.unmet(options, {"CONFIG_SMC": "m", "CONFIG_TUN": "y"})
    assert list(kconfig.unmet(options, {"CONFIG_TUN": "m"})) == ["CONFIG_SMC", "CONFIG_TUN"]
