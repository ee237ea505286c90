// SPDX-License-Identifier: GPL-2.0
/* The state of an on-demand region. It outlives the region for as long as a fault is running. */

#include <linux/cred.h>
#include <linux/slab.h>
#include <keel/refusal.h>

#include "mirror.h"
#include "odp.h"
#include "pager.h"
#include "space.h"

/* A range of the calling process's address space, which need not be mapped. */
struct keel_odp *keel_odp_create(unsigned long address, size_t length, kuid_t payer)
{
	struct keel_odp *odp = kzalloc(sizeof(*odp), GFP_KERNEL_ACCOUNT);
	int err = -ENOMEM;

	if (!odp)
		goto refuse;
	odp->start = address & PAGE_MASK;
	odp->page_count = PFN_UP(offset_in_page(address) + (length ?: 1));
	refcount_set(&odp->holders, 1);
	INIT_LIST_HEAD(&odp->faults);

	odp->pager = keel_pager_get(payer);
	if (!odp->pager)
		goto free;
	err = keel_mirror_init(odp, current->mm);
	if (err)
		goto put_pager;
	err = keel_space_join(odp, current->mm);
	if (err)
		goto detach;
	odp->cred = get_current_cred();
	return odp;

detach:
	keel_mirror_detach(odp);
put_pager:
	keel_pager_put(odp->pager);
free:
	kfree(odp);
refuse:
	/* Any signal interrupts a process's first notifier, and programs do not expect EINTR. */
	if (err == -EINTR)
		return ERR_PTR(-ERESTARTNOINTR);
	return ERR_PTR(keel_refuse(err, "no memory for an on-demand region"));
}

void keel_odp_put(struct keel_odp *odp)
{
	if (!refcount_dec_and_test(&odp->holders))
		return;
	keel_space_leave(odp);
	keel_pager_put(odp->pager);
	put_cred(odp->cred);
	xa_destroy(&odp->pages);
	kfree(odp);
}

void keel_odp_exit(void)
{
	keel_spaces_exit();
	keel_pagers_exit();
}
