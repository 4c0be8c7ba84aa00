// SPDX-License-Identifier: GPL-2.0
/*
 * DMA mappings. The core maps nothing for a device without a dma_device, so the device becomes its
 * own. Its operations give the same virtual addresses, and so can be put in place at any time.
 */
#include <linux/dma-map-ops.h>

#include "hooks/hooks.h"
#include "rules/match.h"

#define HAS_DMA_OPS (IS_ENABLED(CONFIG_DMA_OPS) || IS_ENABLED(CONFIG_ARCH_HAS_DMA_OPS))

s64 rxe_fi_counts_dma;

static struct rxe_fi_dev *dev_of(struct device *device)
{
	return to_fi_dev(container_of(device, struct ib_device, dev));
}

static noinline bool offer_mapping(struct rxe_fi_dev *dev, size_t len)
{
	struct rxe_fi_stack stack = {};
	struct rxe_fi_owner owner;
	struct rxe_fi_event event = {
		.point = RXE_FI_AT_DMA,
		.dev = dev,
		.owner = &owner,
		.op = { RXE_FI_OP_NONE, len, RXE_FI_NONE },
		.stack = &stack,
	};

	return rxe_fi_find_mapper(&stack, &owner) && rxe_fi_offer(&event);
}

/* False if the mapping is to fail. */
static bool count_mapping(struct device *device, size_t len)
{
	struct rxe_fi_dev *dev = dev_of(device);

	if (rxe_fi_active() && rxe_fi_is_heard(dev, RXE_FI_ON_DMA) && offer_mapping(dev, len))
		return false;
	atomic_long_inc(&dev->dma_mappings);
	return true;
}

static dma_addr_t rxe_fi_map_phys(struct device *device, phys_addr_t phys, size_t size,
				  enum dma_data_direction direction, unsigned long attrs)
{
	return count_mapping(device, size) ? (uintptr_t)phys_to_virt(phys) : DMA_MAPPING_ERROR;
}

#ifndef RXE_FI_HAVE_MAP_PHYS
static dma_addr_t rxe_fi_map_page(struct device *device, struct page *page, unsigned long offset,
				  size_t size, enum dma_data_direction direction,
				  unsigned long attrs)
{
	return rxe_fi_map_phys(device, page_to_phys(page) + offset, size, direction, attrs);
}
#endif

static void rxe_fi_unmap(struct device *device, dma_addr_t address, size_t size,
			 enum dma_data_direction direction, unsigned long attrs)
{
	atomic_long_dec(&dev_of(device)->dma_mappings);
}

static int rxe_fi_map_sg(struct device *device, struct scatterlist *list, int nents,
			 enum dma_data_direction direction, unsigned long attrs)
{
	struct scatterlist *sg;
	size_t len = 0;
	int i;

	for_each_sg(list, sg, nents, i)
		len += sg->length;
	if (!count_mapping(device, len))
		return -ENOMEM;
	for_each_sg(list, sg, nents, i) {
		sg_dma_address(sg) = (uintptr_t)sg_virt(sg);
		sg_dma_len(sg) = sg->length;
	}
	return nents;
}

static void rxe_fi_unmap_sg(struct device *device, struct scatterlist *list, int nents,
			    enum dma_data_direction direction, unsigned long attrs)
{
	/* An adapter has nothing to undo for an empty list. */
	if (nents)
		atomic_long_dec(&dev_of(device)->dma_mappings);
}

static const struct dma_map_ops dma_operations = {
#ifdef RXE_FI_HAVE_MAP_PHYS
	.map_phys = rxe_fi_map_phys,
	.unmap_phys = rxe_fi_unmap,
#else
	.map_page = rxe_fi_map_page,
	.unmap_page = rxe_fi_unmap,
#endif
	.map_sg = rxe_fi_map_sg,
	.unmap_sg = rxe_fi_unmap_sg,
};

static ssize_t dma_mappings_show(struct device *device, struct device_attribute *attr, char *page)
{
	return sysfs_emit(page, "%ld\n", atomic_long_read(&dev_of(device)->dma_mappings));
}

static DEVICE_ATTR_RO(dma_mappings);

/* For a device that is in sysfs. */
void rxe_fi_dma_attach(struct rxe_fi_dev *dev)
{
	struct ib_device *ibdev = &dev->rxe.ib_dev;

	lockdep_assert_held(&rxe_fi_lock);
	if (!rxe_fi_counts_dma || ibdev->dma_device)
		return;
	dev->dma_parms.max_segment_size = UINT_MAX;
	ibdev->dev.dma_parms = &dev->dma_parms;
	set_dma_ops(&ibdev->dev, &dma_operations);
	if (dma_coerce_mask_and_coherent(&ibdev->dev, DMA_BIT_MASK(64)) ||
	    device_create_file(&ibdev->dev, &dev_attr_dma_mappings)) {
		pr_warn("%s cannot count its DMA mappings\n", dev->name);
		return;
	}
	/* Its users may be mapping already. */
	smp_store_release(&ibdev->dma_device, &ibdev->dev);
}

int rxe_fi_count_dma(const char *who)
{
	struct rxe_fi_dev *dev;

	if (!HAS_DMA_OPS) {
		pr_warn("%s: this kernel lets no device map for itself; it needs CONFIG_GART_IOMMU, or another option that selects the DMA operations\n",
			who);
		return -EOPNOTSUPP;
	}
	rxe_fi_counts_dma = true;
	list_for_each_entry(dev, &rxe_fi_devices, node) {
		if (ib_device_try_get(&dev->rxe.ib_dev)) {
			rxe_fi_dma_attach(dev);
			ib_device_put(&dev->rxe.ib_dev);
		}
	}
	return 0;
}
