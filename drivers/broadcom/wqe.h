/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_WQE_H
#define _BC_WQE_H

#include "memory.h"

/* The entry of a kernel ring of @size in which the request with the number @count goes. */
static inline struct bc_wqe *bc_wqe_at(const struct bc_memory *ring, u32 size, u32 count)
{
	return bc_memory_at(ring, (count & (size - 1)) * sizeof(struct bc_wqe));
}

/* Returns the slots that it takes. */
static inline u8 bc_wqe_write_list(struct bc_wqe *wqe, const struct keel_sge *list, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		wqe->segments[i] = (struct bc_segment){
			.address	= cpu_to_le64(list[i].addr),
			.key		= cpu_to_le32(list[i].lkey),
			.length		= cpu_to_le32(list[i].length),
		};
	}
	return count;
}

/* The card gives @tag back in the CQE. A receive of no segments needs an empty one. */
static inline void bc_wqe_write_receive(struct bc_wqe *wqe, const struct keel_recv_wr *wr, u32 tag)
{
	wqe->receive = (struct bc_receive){
		.type	= BC_REQUEST_RECEIVE,
		.slots	= BC_HEADER_SLOTS + max(wr->num_sge, 1),
		.tag	= cpu_to_le32(tag),
	};
	if (!bc_wqe_write_list(wqe, wr->sg_list, wr->num_sge))
		wqe->segments[0] = (struct bc_segment){};
}

static inline int bc_wqe_check_receive(const struct keel_recv_wr *wr, u32 max_sge)
{
	if (wr->num_sge <= max_sge)
		return 0;
	return keel_refuse(-EINVAL, "a receive has %u SGEs, and the limit is %u", wr->num_sge,
			   max_sge);
}

/* Writing cannot fail, and follows a check that has passed. Checking gives the data's length. */
int bc_wqe_check_send(const struct keel_qp *qp, const struct keel_send_wr *wr, u32 *length);
void bc_wqe_write_send(struct bc_wqe *wqe, const struct keel_qp *qp, const struct keel_send_wr *wr,
		       u32 length);
enum keel_wc_opcode bc_wqe_completion(const struct keel_send_wr *wr);
bool bc_wqe_is_local(const struct keel_send_wr *wr);

#endif
