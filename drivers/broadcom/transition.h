/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_TRANSITION_H
#define _BC_TRANSITION_H

#include "qp.h"

int bc_modify_qp(struct keel_qp *qp, const struct keel_qp_attr *attr, u32 mask,
		 struct keel_udata *udata);
void bc_qp_set_dscp(struct bc_qp *qp, u8 dscp);
void bc_query_qp(struct keel_qp *qp, struct keel_qp_attr *attr);

#endif
