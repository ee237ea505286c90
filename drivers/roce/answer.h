/* SPDX-License-Identifier: GPL-2.0 */
/* What a reliable responder sends back, in the order of the requests. Most need rq.lock. */
#ifndef _KEEL_ROCE_ANSWER_H
#define _KEEL_ROCE_ANSWER_H

#include "arrival.h"

static inline bool roce_answers_pending(const struct roce_qp *qp)
{
	return qp->rq.answers_sent != qp->rq.answers_made;
}

struct roce_answer *roce_answers_alloc(u32 count);
void roce_answers_exchange(struct roce_qp *qp, struct roce_answer **answers);
bool roce_answers_have_room(const struct roce_qp *qp);
void roce_answers_send(struct roce_qp *qp);

void roce_acknowledge(struct roce_qp *qp, const struct roce_arrival *arrival, u8 syndrome, u32 psn);
void roce_repeat_fatal_nak(struct roce_qp *qp, const struct roce_arrival *arrival);
void roce_answer(struct roce_qp *qp, const struct roce_arrival *arrival,
		 struct roce_answer *answer);
void roce_answer_again(struct roce_qp *qp, const struct roce_arrival *arrival);

#endif
