# SPDX-License-Identifier: GPL-2.0
"""The checker passes over a function that a kernel lacks, so a new name must not go unnoticed."""

import itertools

from runner.build import checker, kernel as kernels

KERNELS = ["debian-6.1", "debian-6.12", "debian-7.3"]
# What has taken the place of each function that a later kernel does not export.
SUCCESSORS = {
    "__alloc_pages": "alloc_pages_node", "__alloc_percpu": "pcpu_alloc",
    "__alloc_percpu_gfp": "pcpu_alloc", "__class_create": "class_create",
    "__get_free_pages": "get_free_pages", "blk_mq_init_queue": "blk_mq_alloc_queue",
    "init_srcu_struct": "init_srcu_struct_generic", "kmalloc_large": "__kmalloc_large",
    "kmalloc_large_node": "__kmalloc_large_node", "kmalloc_node_trace": "__kmalloc_cache_node",
    "kmalloc_trace": "__kmalloc_cache", "kmem_cache_create": "__kmem_cache_create_args",
    "kmem_cache_create_usercopy": "__kmem_cache_create_args", "krealloc": "krealloc_node_align",
    "kvmalloc_node": "__kvmalloc_node", "kvrealloc": "kvrealloc_node_align",
    "mempool_create": "mempool_create_node", "register_net_sysctl": "register_net_sysctl_sz",
    "rhashtable_init": "__rhashtable_init"}


def hooked(name):
    kernel = kernels.get(name)
    return {name.removesuffix("_noprof") for name in checker.calls(kernel, checker.exports(kernel))}


def test_a_function_that_has_gone_has_a_successor_in_the_table():
    for earlier, later in itertools.pairwise(map(hooked, KERNELS)):
        assert {name for name in earlier - later if SUCCESSORS.get(name) not in later} == set()
