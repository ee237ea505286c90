/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_DOORBELL_H
#define _KEEL_ROCE_DOORBELL_H

#include "qp.h"

int roce_doorbell(struct keel_qp *qp);
int roce_post_send(struct keel_qp *qp, const struct keel_send_wr *wr,
		   const struct keel_send_wr **bad_wr);
enum hrtimer_restart roce_cork_timer(struct hrtimer *timer);
void roce_send_held_back(struct roce_qp *qp);

#endif
