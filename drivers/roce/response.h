/* SPDX-License-Identifier: GPL-2.0 */
/* What a reliable responder sends back, in the order of the requests. Most need rq.lock. */
#ifndef _KEEL_ROCE_RESPONSE_H
#define _KEEL_ROCE_RESPONSE_H

#include "arrival.h"

static inline bool roce_responses_pending(const struct roce_qp *qp)
{
	return qp->rq.responses_sent != qp->rq.responses_made;
}

struct roce_response *roce_responses_alloc(u32 count);
void roce_responses_exchange(struct roce_qp *qp, struct roce_response **responses);
bool roce_responses_have_room(const struct roce_qp *qp);
void roce_responses_send(struct roce_qp *qp);
void roce_send_due_ack(struct roce_qp *qp);

void roce_acknowledge(struct roce_qp *qp, const struct roce_arrival *arrival, u8 syndrome, u32 psn);
void roce_ask_for_patience(struct roce_qp *qp, u32 psn);
void roce_repeat_fatal_nak(struct roce_qp *qp, const struct roce_arrival *arrival);
void roce_response_start(struct roce_qp *qp, const struct roce_arrival *arrival,
			 struct roce_response *response);
void roce_response_replay(struct roce_qp *qp, const struct roce_arrival *arrival);

#endif
