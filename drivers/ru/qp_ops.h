/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_RU_QP_OPS_H
#define _KEEL_RU_QP_OPS_H

#include "qp.h"

/* Only processes have RU QPs, so it has nothing for posting. */
extern const struct keel_qp_ops ru_qp_ops;

#endif
