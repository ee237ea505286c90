/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_RU_TARGET_H
#define _KEEL_RU_TARGET_H

#include "qp.h"

int ru_contexts_init(struct ru_qp *qp);

/* With the QP's lock. */
void ru_contexts_expire(struct ru_qp *qp);
void ru_contexts_flush(struct ru_qp *qp);

/* Requests from the wire, with bottom halves off: for a job that is here, and for none. */
void ru_target_receive(struct ru_arrival *arrival);
void ru_target_serve_held(struct ru_qp *qp);
void ru_target_nack_unknown(const struct ru_arrival *arrival, enum ru_nack_code code);

#endif
