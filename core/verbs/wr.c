// SPDX-License-Identifier: GPL-2.0
/* The work requests of kernel clients: posting them, and waiting for the last of them. */

#include <linux/delay.h>
#include <keel/provider.h>

#include "poll.h"

/* How long draining sleeps between two looks at the QP. */
#define DRAIN_INTERVAL_US 250

/*
 * A done handler that is still running may post just after keel_qp_drain() has found the QP
 * empty. This makes the drain look again. It must follow the post, since the drain clears the
 * flag before each look.
 */
static void note_post(struct keel_qp *qp)
{
	if (unlikely(READ_ONCE(qp->attr.state) == KEEL_QP_ERROR))
		WRITE_ONCE(qp->posted_in_error, true);
}

/**
 * keel_post_send() - post a chain of requests to a QP's send queue
 * @qp: the QP, in RTS or a later state
 * @wr: the first request
 * @bad_wr: NULL, or where to store the first request that was not posted
 *
 * Requests are carried out, and complete, in the order in which they were posted. Their keys
 * are checked when their turn comes, so one can use a region that the one before it registers.
 * A QP in ERROR takes requests too, and completes each with KEEL_WC_WR_FLUSH_ERR.
 *
 * Context: any.
 * Return: 0, -ENOMEM if the queue is full, or -EINVAL for a request that the QP cannot take.
 * The requests before *@bad_wr have been posted in either case.
 */
int keel_post_send(struct keel_qp *qp, const struct keel_send_wr *wr,
		   const struct keel_send_wr **bad_wr)
{
	const struct keel_send_wr *unused;
	int err = qp->ops->post_send(qp, wr, bad_wr ?: &unused);

	note_post(qp);
	return err;
}
EXPORT_SYMBOL_GPL(keel_post_send);

/**
 * keel_post_recv() - post a chain of requests to a QP's receive queue
 * @qp: the QP, in any state but RESET
 * @wr: the first request
 * @bad_wr: NULL, or where to store the first request that was not posted
 *
 * Context: any.
 * Return: as for keel_post_send().
 */
int keel_post_recv(struct keel_qp *qp, const struct keel_recv_wr *wr,
		   const struct keel_recv_wr **bad_wr)
{
	const struct keel_recv_wr *unused;
	int err;

	bad_wr = bad_wr ?: &unused;
	if (unlikely(qp->config.srq)) {
		*bad_wr = wr;
		return keel_refuse(-EINVAL, "QP %u receives from an SRQ", qp->obj.id);
	}
	err = qp->ops->post_recv(qp, wr, bad_wr);
	note_post(qp);
	return err;
}
EXPORT_SYMBOL_GPL(keel_post_recv);

/**
 * keel_post_srq_recv() - post a chain of requests to a shared receive queue
 * @srq: the SRQ
 * @wr: the first request
 * @bad_wr: NULL, or where to store the first request that was not posted
 *
 * Context: any.
 * Return: as for keel_post_send().
 */
int keel_post_srq_recv(struct keel_srq *srq, const struct keel_recv_wr *wr,
		       const struct keel_recv_wr **bad_wr)
{
	const struct keel_recv_wr *unused;

	return srq->obj.dev->ops->post_srq_recv(srq, wr, bad_wr ?: &unused);
}
EXPORT_SYMBOL_GPL(keel_post_srq_recv);

static void process_if_direct(struct keel_cq *cq)
{
	if (cq->poll_context == KEEL_POLL_DIRECT)
		keel_cq_process(cq, cq->entries);
}

/* Nothing wakes us for a CQ that its owner polls, so all kinds are looked at in intervals. */
static void wait_until_polled(struct keel_qp *qp)
{
	for (;;) {
		process_if_direct(qp->config.send_cq);
		process_if_direct(qp->config.recv_cq);
		if (!qp->ops->has_requests || !qp->ops->has_requests(qp))
			return;
		usleep_range(DRAIN_INTERVAL_US, 2 * DRAIN_INTERVAL_US);
	}
}

/**
 * keel_qp_drain() - stop a QP, and wait until its owner has heard of every request
 * @qp: the QP, in any state
 *
 * Moves the QP to ERROR, unless it is in RESET, and returns when the done handler of each of
 * its requests has run. That includes requests which those handlers post. It takes none
 * of the owner's room in any queue. Requests that are still in an SRQ stay there.
 *
 * A CQ with KEEL_POLL_DIRECT is processed from here, so each of its requests must have a cqe.
 * On a device without attr.kernel_verbs, only handlers that are running are waited for.
 *
 * Context: sleeps; must not be called from a done handler of the QP's CQs.
 */
void keel_qp_drain(struct keel_qp *qp)
{
	const struct keel_qp_attr attr = { .state = KEEL_QP_ERROR };

	if (READ_ONCE(qp->attr.state) != KEEL_QP_RESET)
		keel_qp_modify(qp, &attr, KEEL_QP_STATE);
	do {
		/* Before the look, or this could wipe the note of a post that the look misses. */
		smp_store_mb(qp->posted_in_error, false);
		wait_until_polled(qp);
		keel_poll_wait_for_handlers(qp->config.send_cq);
		keel_poll_wait_for_handlers(qp->config.recv_cq);
	} while (READ_ONCE(qp->posted_in_error));
}
EXPORT_SYMBOL_GPL(keel_qp_drain);

/**
 * keel_wc_status_name() - describe a completion's status, for a log
 * @status: the status
 *
 * Return: a constant string.
 */
const char *keel_wc_status_name(enum keel_wc_status status)
{
	static const char *const names[] = {
		[KEEL_WC_SUCCESS]		= "success",
		[KEEL_WC_LOC_LEN_ERR]		= "local length error",
		[KEEL_WC_LOC_QP_OP_ERR]		= "local QP operation error",
		[KEEL_WC_LOC_PROT_ERR]		= "local protection error",
		[KEEL_WC_WR_FLUSH_ERR]		= "flushed",
		[KEEL_WC_MW_BIND_ERR]		= "bind error",
		[KEEL_WC_BAD_RESP_ERR]		= "bad response",
		[KEEL_WC_LOC_ACCESS_ERR]	= "local access error",
		[KEEL_WC_REM_INV_REQ_ERR]	= "invalid request at the peer",
		[KEEL_WC_REM_ACCESS_ERR]	= "remote access error",
		[KEEL_WC_REM_OP_ERR]		= "remote operation error",
		[KEEL_WC_RETRY_EXC_ERR]		= "retries exceeded",
		[KEEL_WC_RNR_RETRY_EXC_ERR]	= "RNR retries exceeded",
		[KEEL_WC_GENERAL_ERR]		= "general error",
	};

	return status < ARRAY_SIZE(names) && names[status] ? names[status] : "an unknown status";
}
EXPORT_SYMBOL_GPL(keel_wc_status_name);
