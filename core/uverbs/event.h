/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_UVERBS_EVENT_H
#define _KEEL_UVERBS_EVENT_H

#include "fd.h"
#include "file.h"

enum uverbs_queue_kind { UVERBS_ASYNC_EVENTS, UVERBS_COMPLETION_EVENTS };

int uverbs_queue_create(struct uverbs_file *file, enum uverbs_queue_kind kind,
			struct uverbs_fd *fd);
void uverbs_queues_disconnect(struct uverbs_file *file);

/* How many of an object's events the process has read, and so will acknowledge. */
struct uverbs_events_read {
	u32 async;
	u32 completions;
};

int uverbs_subscribe(struct uverbs_file *file, u64 user_handle, int channel_fd, int event_fd,
		     struct keel_callbacks *callbacks);
struct uverbs_events_read uverbs_unsubscribe(const struct keel_callbacks *callbacks);

#endif
