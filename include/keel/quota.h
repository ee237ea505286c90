/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Limits that users have in common. A user without privilege gets at most seven
 * eighths of what the others leave, so no one user can take the last of anything.
 */
#ifndef _KEEL_QUOTA_H
#define _KEEL_QUOTA_H

#include <linux/uidgid.h>
#include <linux/xarray.h>

#include <keel/refusal.h>

/* Whom something counts against. Like a file's rights, that is settled once. */
struct keel_payer {
	kuid_t uid;
	bool privileged;		/* may go past its share, up to the limit */
	bool unmetered;			/* its kernel memory is not counted */
};

struct keel_quota {
	const char *holder;		/* these two are for refusals; the second may be NULL */
	const char *unit;
	unsigned long limit;
	size_t cost;			/* bytes of kernel memory that come with each unit */

	struct xarray by_user;		/* its lock also guards changes to used */
	unsigned long used;
};

void keel_quota_init(struct keel_quota *quota, const char *holder, unsigned long limit,
		     size_t cost);
void keel_quota_destroy(struct keel_quota *quota);

/* One unit, or -ENOMEM. It may sleep. @asker hears why not, and is NULL for the caller. */
int keel_quota_take(struct keel_quota *quota, const struct keel_payer *payer, const char *what,
		    const struct keel_owner *asker);
void keel_quota_return(struct keel_quota *quota, const struct keel_payer *payer);

#endif
