/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One spinlock guards a whole QP. It nests inside its stream's socket lock, and
 * outside the locks of CQs and SRQs, and is taken with bottom halves off.
 */
#ifndef _KEEL_IWARP_QP_H
#define _KEEL_IWARP_QP_H

#include <linux/workqueue.h>

#include "device.h"
#include "ring.h"
#include "soft/cursor.h"
#include "wire.h"

/* The checked copy of a send request. */
struct iwarp_wqe {
	struct siw_sqe sqe;
	u32 length;
	u8 status;			/* an error is reported when the request is the oldest */
	bool done;
};

/* A request stays only until it is sent, unless a read before it is still unanswered. */
struct iwarp_sq {
	struct iwarp_ring ring;
	struct iwarp_wqe *wqes;
	u32 wqe_mask;

	/* A reset clears everything from here on. */
	u32 head;			/* the oldest request not completed */
	u32 tail;			/* the first not yet copied */
	u32 reads;			/* that are unanswered; the head is the oldest */
	u32 read_placed;
	u32 send_msn;			/* the last that was used, as for all MSNs here */
	u32 read_msn;
};

struct iwarp_rq {
	struct iwarp_ring ring;		/* unless there is an SRQ */

	/* A reset clears everything from here on. */
	bool has_request;		/* one has been taken and not completed */
	struct siw_rqe request;
	u32 placed;
	u32 msn;
	bool last_wqe_reported;
	unsigned int recheck;		/* jiffies until the next look in the error state */
};

/* What the peer has asked to read. */
struct iwarp_answer {
	struct ib_uverbs_sge source;
	u64 sink_offset;
	u32 sink_stag;
};

struct iwarp_answers {
	struct iwarp_answer *ring;
	u32 mask;
	u32 head;
	u32 tail;			/* and the MSN of the last request */
};

/* The message that is being sent. Those of one stream are never interleaved. */
struct iwarp_message {
	struct iwarp_frame next;
	u32 length;
	u32 sent;
	bool under_way;
	bool is_answer;			/* so that afterwards the other kind gets its turn */
};

struct iwarp_qp {
	struct keel_qp base;
	spinlock_t lock;		/* the rest, and base.attr */
	struct iwarp_stream *stream;	/* which points back, until either lets go */
	struct delayed_work flusher;
	struct iwarp_sq sq;
	struct iwarp_rq rq;
	struct iwarp_answers answers;
	struct iwarp_message message;
};

static inline struct iwarp_qp *to_iwarp_qp(struct keel_qp *qp)
{
	return container_of(qp, struct iwarp_qp, base);
}

static inline struct soft_asker iwarp_qp_asker(const struct iwarp_qp *qp, u32 access)
{
	return (struct soft_asker){ soft_keys_of(&qp->base.obj), qp->base.obj.pd,
				    .access = access };
}

/* With the lock held. */
void iwarp_qp_unlink(struct iwarp_qp *qp);
void iwarp_qp_start(struct iwarp_qp *qp, u32 max_reads, u32 max_peer_reads,
		    struct iwarp_answer **answers);
void iwarp_qp_fail(struct iwarp_qp *qp);
void iwarp_qp_complete(struct iwarp_qp *qp, struct keel_cq *cq, struct siw_cqe *cqe,
		       bool solicited);

struct iwarp_answer *iwarp_answers_alloc(u32 max_peer_reads);

int iwarp_create_qp(struct keel_qp *qp, struct keel_udata *udata);
int iwarp_modify_qp(struct keel_qp *qp, const struct keel_qp_attr *attr, u32 mask,
		    struct keel_udata *udata);
void iwarp_describe_qp(struct keel_object *obj, struct keel_description *out);
void iwarp_destroy_qp(struct keel_qp *qp);
int iwarp_doorbell(struct keel_qp *qp);

#endif
