/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_REQUESTER_H
#define _KEEL_ROCE_REQUESTER_H

#include "arrival.h"

void roce_requester_receive(struct roce_qp *qp, const struct roce_arrival *arrival);
void roce_requester_resume(struct roce_qp *qp);

int roce_doorbell(struct keel_qp *qp);
int roce_post_send(struct keel_qp *qp, const struct keel_send_wr *wr,
		   const struct keel_send_wr **bad_wr);

#endif
