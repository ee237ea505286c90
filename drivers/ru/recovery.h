/* SPDX-License-Identifier: GPL-2.0 */
/* Which packets go again. All with the QP's lock. */
#ifndef _KEEL_RU_RECOVERY_H
#define _KEEL_RU_RECOVERY_H

#include "flow.h"

void ru_flow_note_response(struct ru_flow *flow, const struct ru_packet *response);
void ru_flow_note_rnr(struct ru_flow *flow, u32 psn);
void ru_flow_find_losses(struct ru_flow *flow, bool accepted);
void ru_flow_give_up(struct ru_flow *flow);
void ru_flows_expire(struct ru_qp *qp);

#endif
