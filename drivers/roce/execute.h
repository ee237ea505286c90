/* SPDX-License-Identifier: GPL-2.0 */
/* What a request that is next in sequence does to memory. With rq.lock held. */
#ifndef _KEEL_ROCE_EXECUTE_H
#define _KEEL_ROCE_EXECUTE_H

#include "arrival.h"

enum roce_result {
	ROCE_DONE,
	ROCE_WITHDRAWN,		/* a requester on this device has a problem with memory, or waits */
	ROCE_ABSENT,		/* a page is: nothing has changed, and the request is to be held */
	ROCE_NOT_READY,		/* no receive is posted */
	/* The requester's fault. */
	ROCE_INVALID,
	ROCE_FORBIDDEN,
	ROCE_TOO_LONG,
	ROCE_BAD_KEY,		/* to invalidate */
	/* Our owner's fault. */
	ROCE_BAD_RECEIVE,
	ROCE_BAD_BUFFER,
};

enum roce_result roce_execute(struct roce_qp *qp, const struct roce_arrival *arrival,
			      struct roce_response *response);
enum roce_result roce_execute_datagram(struct roce_qp *qp, const struct roce_arrival *arrival);

#endif
