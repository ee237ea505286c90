/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_QP_OPS_H
#define _KEEL_ROCE_QP_OPS_H

#include "qp.h"

/* For RC, UC and UD QPs, and for QP 1. */
extern const struct keel_qp_ops roce_qp_ops;

#endif
