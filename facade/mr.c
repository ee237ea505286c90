// SPDX-License-Identifier: GPL-2.0
/* Fast regions, and the pools in which consumers keep them for a QP. */

#include <rdma/mr_pool.h>

#include "mr.h"
#include "pd.h"

struct ib_mr *ib_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct facade_mr *mr __free(kfree) = kzalloc(sizeof(*mr), GFP_KERNEL);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(keel_refuse(-EOPNOTSUPP, "%s has no regions with gaps or T10-PI",
					   pd->device->name));
	mr->keel = keel_mr_create_fast(keel_pd_of(pd), max_pages);
	if (IS_ERR(mr->keel))
		return ERR_CAST(mr->keel);
	mr->ib.device = pd->device;
	mr->ib.pd = pd;
	mr->ib.type = type;
	mr->ib.lkey = mr->keel->lkey;
	mr->ib.rkey = mr->keel->rkey;
	mr->ib.res.id = mr->keel->obj.id;
	return &no_free_ptr(mr)->ib;
}

int ib_dereg_mr_user(struct ib_mr *ib, struct ib_udata *udata)
{
	struct facade_mr *mr = container_of(ib, struct facade_mr, ib);
	int err = keel_mr_destroy(mr->keel);

	if (!err)
		kfree(mr);
	return err;
}

int ib_map_mr_sg(struct ib_mr *ib, struct scatterlist *sg, int nents, unsigned int *offset,
		 unsigned int page_size)
{
	struct keel_mr *keel = keel_mr_of(ib);
	int mapped = keel_mr_map_sg(keel, sg, nents, offset, page_size);

	ib->iova = keel->iova;
	ib->length = keel->length;
	ib->page_size = page_size;
	return mapped;
}

/* The inline ib_dma_map_sg() comes here for a device that has no dma_device. */
int ib_dma_virt_map_sg(struct ib_device *device, struct scatterlist *sg, int nents)
{
	return keel_dma_map_sg(keel_device_of(device), sg, nents, DMA_BIDIRECTIONAL);
}

struct ib_mr *ib_mr_pool_get(struct ib_qp *qp, struct list_head *pool)
{
	struct ib_mr *mr;

	guard(spinlock_irqsave)(&qp->mr_lock);
	mr = list_first_entry_or_null(pool, struct ib_mr, qp_entry);
	if (mr)
		list_del(&mr->qp_entry);
	return mr;
}

void ib_mr_pool_put(struct ib_qp *qp, struct list_head *pool, struct ib_mr *mr)
{
	guard(spinlock_irqsave)(&qp->mr_lock);
	list_add(&mr->qp_entry, pool);
}

void ib_mr_pool_destroy(struct ib_qp *qp, struct list_head *pool)
{
	struct ib_mr *mr;

	while ((mr = ib_mr_pool_get(qp, pool)))
		ib_dereg_mr(mr);
}

int ib_mr_pool_init(struct ib_qp *qp, struct list_head *pool, int count, enum ib_mr_type type,
		    u32 max_pages, u32 max_metadata_pages)
{
	for (int i = 0; i < count; i++) {
		struct ib_mr *mr = ib_alloc_mr(qp->pd, type, max_pages);

		if (IS_ERR(mr)) {
			ib_mr_pool_destroy(qp, pool);
			return PTR_ERR(mr);
		}
		ib_mr_pool_put(qp, pool, mr);
	}
	return 0;
}
