// SPDX-License-Identifier: GPL-2.0
/* How a command enters its device's gate, and waits for a removal that has closed it. */

#include "file.h"

int uverbs_enter(struct uverbs_file *file)
{
	if (keel_gate_enter(&file->udev->gate))
		return 0;
	return keel_refuse(-EIO, "%s has been removed", file->udev->dev->name);
}

void uverbs_leave(struct uverbs_file *file)
{
	keel_gate_leave(&file->udev->gate);
}

/* Inside the gate. */
struct keel_context *uverbs_context(struct uverbs_file *file)
{
	/* Pairs with the store in uverbs_open_context(). */
	struct keel_context *ctx = smp_load_acquire(&file->ctx);

	return ctx ?: ERR_PTR(keel_refuse(-EINVAL, "this file has no context yet"));
}

/* For a file whose device's gate has closed. */
void uverbs_await_eviction(struct uverbs_file *file)
{
	/* Pairs with uverbs_evict_files(). */
	wait_var_event(file, smp_load_acquire(&file->emptied));
}
