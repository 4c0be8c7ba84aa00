# SPDX-License-Identifier: GPL-2.0
"""What the schema says of real drivers, against their source."""

import re

import pytest

from runner.build import kernel as kernels
from runner.spec import schema

KINDS = schema.load().kinds.values()
SOURCES = {
    "mlx5": ["drivers/infiniband/hw/mlx5/*.c", "drivers/net/ethernet/mellanox/mlx5/core/cmd.c"],
    "bonding": ["drivers/net/bonding/*.c"], "swiotlb": ["kernel/dma/swiotlb.c"],
    **dict.fromkeys(["ib_core", "ib_cm", "rdma_cm"], ["drivers/infiniband/core/*.c"])}


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_every_rule_has_a_grade_and_hardware_has_a_driver(kind):
    assert not kind.grades[-1].when
    for item in kind.grades:
        assert item.grade in schema.GRADES and set(item.when) <= set(kind.attributes)
        assert bool(item.driver and item.function) == (item.grade == schema.HARDWARE)
        for key, values in item.when.items():
            assert not isinstance(values, tuple) or list(values) == [
                kind.attributes[key].check(value) for value in values]


@pytest.mark.parametrize("driver, function", sorted({
    (item.driver, item.function) for kind in KINDS for item in kind.grades if item.driver}))
def test_the_driver_has_the_function(driver, function):
    top = kernels.get("debian-7.3").source()
    assert any(re.search(rf"^(\w.*[ *])?{function}\(", path.read_text(), re.MULTILINE)
               for pattern in SOURCES.get(driver, [f"drivers/infiniband/hw/{driver}/*.c"])
               for path in top.glob(pattern))


@pytest.mark.parametrize("kernel", ["debian-6.1", "debian-7.3"])
def test_a_status_has_the_words_that_the_kernel_prints(kernel):
    text = (kernels.get(kernel).source() / "drivers/infiniband/core/verbs.c").read_text()
    status = schema.load().kinds["wc_error"].attributes["status"]
    printed = re.findall(r'\[IB_WC_(\w+)\]\s*= "(.*)"', text)
    assert {name.lower(): (status.check(str(number)), status.check(words))
            for number, (name, words) in enumerate(printed) if name.lower() in status.values} == {
        name: (name, name) for name in status.values}
