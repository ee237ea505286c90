/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_QUOTA_H
#define _KEEL_BASE_QUOTA_H

#include <keel/quota.h>

#define KEEL_PAYER_KERNEL ((struct keel_payer){ .privileged = true, .unmetered = true })

struct keel_payer keel_payer_of_caller(void);

/* Kernel memory that no other quota counts. Taking it may sleep. */
int keel_memory_take(const struct keel_payer *payer, size_t size, const char *what);
void keel_memory_return(const struct keel_payer *payer, size_t size);

int keel_quotas_init(void);
void keel_quotas_exit(void);

#endif
