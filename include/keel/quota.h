/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A quota is a limit that all users draw on, such as the number of a device's QPs.
 *
 * So that one user cannot exhaust it, a user without privilege may hold at most seven eighths
 * of what the other users are not holding. That is the user's share. Of a limit of 1024, for
 * example, a first user can take 896, and a second one 112 of the other 128.
 */
#ifndef _KEEL_QUOTA_H
#define _KEEL_QUOTA_H

#include <linux/uidgid.h>
#include <linux/xarray.h>

#include <keel/refusal.h>

/*
 * The user whom a resource is charged to.
 *
 * It is recorded from the caller's credentials when a context or an rdma_cm id is created, or a
 * group is joined through an id. Everything made in a context is charged to the context's
 * payer, even if the process has since changed its uid or capabilities, or has passed the
 * descriptor to another process.
 *
 * The flags decide which counters a charge goes to. So a unit must be returned with the payer
 * that it was taken with, whoever frees it, or the wrong counters would go down.
 */
struct keel_payer {
	kuid_t uid;
	bool privileged;		/* may go past its share, up to the limit */
	bool unmetered;			/* its kernel memory is not counted */
};

struct keel_quota {
	const char *holder;		/* whose limit a refusal says it is: "the host" */
	const char *unit;		/* follows the limit in a refusal: " KiB", or NULL */
	unsigned long limit;
	size_t cost;			/* bytes of kernel memory that come with each unit */

	struct xarray by_user;		/* its lock also guards changes to used */
	unsigned long used;
};

void keel_quota_init(struct keel_quota *quota, const char *holder, unsigned long limit,
		     size_t cost);
void keel_quota_destroy(struct keel_quota *quota);

/*
 * Charges @payer for one unit and for its cost in kernel memory. It may sleep. Returns 0, or
 * -ENOMEM with a refusal that names the resource as @what. The refusal is recorded for @asker,
 * or for the calling process if that is NULL.
 */
int keel_quota_take(struct keel_quota *quota, const struct keel_payer *payer, const char *what,
		    const struct keel_owner *asker);
void keel_quota_return(struct keel_quota *quota, const struct keel_payer *payer);

#endif
