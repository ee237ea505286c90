/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_TRANSITION_H
#define _CX_TRANSITION_H

#include "qp.h"

int cx_modify_qp(struct keel_qp *base, const struct keel_qp_attr *attr, u32 mask,
		 struct keel_udata *udata);
void cx_query_qp(struct keel_qp *base, struct keel_qp_attr *attr);

#endif
