/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_VERBS_POLL_H
#define _KEEL_VERBS_POLL_H

#include <keel/provider.h>

int keel_poll_init(void);
void keel_poll_exit(void);

/* These two do nothing for a CQ that its owner polls. */
void keel_poll_start(struct keel_cq *cq);
void keel_poll_stop(struct keel_cq *cq);

void keel_poll_wait_for_handlers(struct keel_cq *cq);

#endif
