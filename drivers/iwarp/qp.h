/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One spinlock guards a whole QP. It nests inside its stream's socket lock, and
 * outside the locks of CQs and SRQs, and is taken with bottom halves off.
 * A kernel client posts without it: see soft/queue.h.
 */
#ifndef _KEEL_IWARP_QP_H
#define _KEEL_IWARP_QP_H

#include <linux/workqueue.h>

#include "device.h"
#include "ring.h"
#include "soft/queue.h"
#include "wire.h"

/* The most requests that can have started and not completed. */
#define IWARP_SQ_WINDOW IWARP_MAX_READS

/*
 * A request stays only until it is sent, unless a read before it is still unanswered.
 * A process's is decoded from the ring into wqes. The kernel's is used where it is in the queue.
 */
struct iwarp_sq {
	struct iwarp_ring ring;
	struct soft_queue *queue;
	void *wqes;
	u32 wqe_mask;

	/* A reset clears everything from here on. */
	u32 head;			/* the oldest request not completed */
	u32 tail;			/* the first not yet started */
	DECLARE_BITMAP(finished, IWARP_SQ_WINDOW);
	u32 reads;			/* that are unanswered; the head is the oldest */
	u32 read_placed;
	u32 send_msn;			/* the last that was used, as for all MSNs here */
	u32 read_msn;
};

/* The receives of a QP or an SRQ. A process has the ring, and the kernel has the queue. */
struct iwarp_receives {
	struct iwarp_ring ring;
	struct soft_queue *queue;
};

struct iwarp_rq {
	struct iwarp_receives posted;	/* unless there is an SRQ */

	/* A reset clears everything from here on. */
	bool has_request;		/* one has been taken and not completed */
	u64 wr_id;			/* these three are of that one */
	u32 num_sge;
	struct keel_sge sge[SIW_MAX_SGE];
	u32 placed;
	u32 msn;
	bool last_wqe_reported;
	unsigned int recheck;		/* jiffies until the next look in the error state */
};

/* What the peer has asked to read. */
struct iwarp_inbound_read {
	struct keel_sge source;
	u64 sink_offset;
	u32 sink_stag;
};

struct iwarp_inbound {
	struct iwarp_inbound_read *ring;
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
	bool is_response;		/* so that afterwards the other kind gets its turn */
};

struct iwarp_qp {
	struct keel_qp base;
	spinlock_t lock;		/* the rest, and base.attr */
	struct iwarp_stream *stream;	/* which points back, until either lets go */
	struct delayed_work flusher;
	struct work_struct doorbell;	/* rings for a kernel client */
	struct iwarp_sq sq;
	struct iwarp_rq rq;
	struct iwarp_inbound inbound;
	struct iwarp_message message;
};

static inline struct iwarp_qp *to_iwarp_qp(struct keel_qp *qp)
{
	return container_of(qp, struct iwarp_qp, base);
}

/* With the lock held. */
void iwarp_qp_unlink(struct iwarp_qp *qp);
void iwarp_qp_start(struct iwarp_qp *qp, u32 ord, u32 ird, struct iwarp_inbound_read **inbound);
void iwarp_qp_fail(struct iwarp_qp *qp);
void iwarp_qp_complete(struct iwarp_qp *qp, struct keel_cq *cq, const struct keel_wc *wc,
		       bool solicited);

struct iwarp_inbound_read *iwarp_inbound_alloc(u32 ird);

int iwarp_create_qp(struct keel_qp *qp, struct keel_udata *udata);
int iwarp_modify_qp(struct keel_qp *qp, const struct keel_qp_attr *attr, u32 mask,
		    struct keel_udata *udata);
void iwarp_describe_qp(struct keel_object *obj, struct keel_description *out);
void iwarp_destroy_qp(struct keel_qp *qp);
int iwarp_doorbell(struct keel_qp *qp);
int iwarp_post_send(struct keel_qp *qp, const struct keel_send_wr *wr,
		    const struct keel_send_wr **bad_wr);
int iwarp_post_recv(struct keel_qp *qp, const struct keel_recv_wr *wr,
		    const struct keel_recv_wr **bad_wr);
bool iwarp_has_requests(struct keel_qp *qp);

#endif
