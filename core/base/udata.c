// SPDX-License-Identifier: GPL-2.0
/* A provider's part of a command: its reply, and the queues that a card's library names in it. */

#include <keel/card.h>

#include "udata.h"
#include "umem.h"

void *keel_udata_reply(struct keel_udata *udata, size_t size)
{
	if (!udata)
		return NULL;
	if (udata->out_length < size)
		return ERR_PTR(keel_refuse(-EINVAL, "the provider's reply needs %zu bytes, not %zu",
					   size, udata->out_length));
	return udata->out;
}
EXPORT_SYMBOL_GPL(keel_udata_reply);

/**
 * keel_udata_pin() - pin the queues that a library names in its part of a create command
 * @udata: the command
 * @ranges: what to pin, for writing; success fills in each umem, which is then the caller's
 *
 * Pinning can wait for a process, so it cannot happen inside the gate. The first
 * call only notes the ranges. The operation returns its -ERESTART, having done
 * nothing that lasts, and the core pins them and runs the command again.
 *
 * Return: 0, -ERESTART or a refusal.
 */
int keel_udata_pin(struct keel_udata *udata, struct keel_range ranges[KEEL_UDATA_RANGES])
{
	struct keel_range *noted = udata->ranges;

	if (!noted->umem) {
		for (int i = 0; i < KEEL_UDATA_RANGES; i++)
			noted[i] = (struct keel_range){ ranges[i].address, ranges[i].length };
		return -ERESTART;
	}
	for (int i = 0; i < KEEL_UDATA_RANGES; i++) {
		if (noted[i].address != ranges[i].address || noted[i].length != ranges[i].length)
			return keel_refuse(-EAGAIN, "a queue changed while it was being pinned");
	}
	for (int i = 0; i < KEEL_UDATA_RANGES; i++) {
		ranges[i].umem = noted[i].umem;
		noted[i].umem = NULL;
	}
	return 0;
}
EXPORT_SYMBOL_GPL(keel_udata_pin);

int keel_udata_pin_ranges(struct keel_udata *udata)
{
	for (int i = 0; i < KEEL_UDATA_RANGES; i++) {
		struct keel_range *range = &udata->ranges[i];
		struct keel_umem *umem = keel_umem_pin(range->address, range->length, true);

		if (IS_ERR(umem))
			return PTR_ERR(umem);
		range->umem = umem;
	}
	return 0;
}

/* Unpins what the provider did not take. */
void keel_udata_release(struct keel_udata *udata)
{
	for (int i = 0; i < KEEL_UDATA_RANGES; i++)
		keel_umem_release(udata->ranges[i].umem);
}
