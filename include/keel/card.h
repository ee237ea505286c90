/* SPDX-License-Identifier: GPL-2.0 */
/* What the core offers a provider for a card. See Documentation/providers.md. */
#ifndef _KEEL_CARD_H
#define _KEEL_CARD_H

#include <linux/dma-direction.h>
#include <linux/scatterlist.h>
#include <keel/provider.h>

struct dma_buf_attachment;

/* A device that a bus has found. Both may sleep, and are called without RTNL. */
int keel_card_register(struct keel_device *dev, const char *prefix, struct net_device *netdev);
void keel_card_unregister(struct keel_device *dev);

int keel_udata_pin(struct keel_udata *udata, struct keel_range ranges[KEEL_UDATA_RANGES]);

/* Memory as a card sees it: @page_count pages of one size, at bus addresses. */
struct keel_dma {
	unsigned int page_shift;
	size_t page_count;

	/* The rest is the core's. */
	struct device *device;		/* NULL while nothing is mapped */
	enum dma_data_direction direction;
	struct sg_table table;
	struct dma_buf_attachment *attachment;	/* these two are for a dma-buf */
	struct sg_table *exported;	/* all of it; table has the addresses of our part */
	u64 lead;			/* from the start of the first page to the table's */
};

int keel_dma_map(struct keel_dma *dma, struct device *device, struct keel_umem *umem, u64 iova,
		 u64 page_sizes);
void keel_dma_list(const struct keel_dma *dma, u64 *addresses);
void keel_dma_unmap(struct keel_dma *dma);

#endif
