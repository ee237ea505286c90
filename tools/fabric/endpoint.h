/* SPDX-License-Identifier: MIT */
/* An endpoint is one RU QP, and so one entry of the job's table. */
#ifndef FABRIC_ENDPOINT_H
#define FABRIC_ENDPOINT_H

#include <rdma/fi_endpoint.h>

#include "queue.h"

struct direction {
	struct cq *cq;
	uint64_t op_flags;		/* for the calls that take none */
	bool selective;
};

struct endpoint {
	TAILQ_ENTRY(endpoint) node;
	struct fid_ep fid;
	struct domain *domain;
	struct av *av;
	struct address address;
	uint64_t caps;
	struct direction tx, rx;
	struct queue queue;

	struct peer **by_index;		/* the newest of each entry of the table */
	struct peers peers;
	uint32_t credit;		/* that it has with a new peer */
	uint32_t next_window;

	struct ops posted;		/* receives, in order */
	struct messages unexpected;	/* in the order in which they came */
	struct messages claimed;

	unsigned int unwatched;		/* unfinished operations that closing must wait for */
	unsigned int unpolled;		/* operations since the last progress */
	int64_t next_tick;
	enum cause cause;
	bool enabled;
	bool needs_sweep;
	bool stopped;
	bool closing;
};

static inline struct endpoint *to_endpoint(struct fid_ep *fid)
{
	return container_of(fid, struct endpoint, fid);
}

/* The QP has stopped. As for a peer, the next sweep ends the operations. */
static inline void endpoint_blame(struct endpoint *ep)
{
	if (ep->cause)
		return;
	ep->cause = job_diagnose(&ep->domain->job);
	ep->needs_sweep = true;
	log_warning(EP_DATA, "job %u: %s", ep->domain->job.id, cause_text(ep->cause));
}

int endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **result,
		  void *context);

#endif
