/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_DMABUF_H
#define _KEEL_BASE_DMABUF_H

#include <keel/card.h>

#ifdef CONFIG_DMA_SHARED_BUFFER
struct dma_buf *keel_dmabuf_get(int fd, u64 offset, u64 length);
void keel_dmabuf_put(struct dma_buf *dmabuf);
int keel_dmabuf_map(struct keel_dma *dma, struct device *device, const struct keel_umem *umem);
void keel_dmabuf_unmap(struct keel_dma *dma);
#else
static inline struct dma_buf *keel_dmabuf_get(int fd, u64 offset, u64 length)
{
	return ERR_PTR(keel_refuse(-EOPNOTSUPP, "this kernel has no dma-buf"));
}

static inline void keel_dmabuf_put(struct dma_buf *dmabuf) {}

static inline int keel_dmabuf_map(struct keel_dma *dma, struct device *device,
				  const struct keel_umem *umem)
{
	return -EOPNOTSUPP;
}

static inline void keel_dmabuf_unmap(struct keel_dma *dma) {}
#endif

#endif
