/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_UVERBS_HANDLE_H
#define _KEEL_UVERBS_HANDLE_H

#include "event.h"

int uverbs_handle_reserve(struct uverbs_file *file, u32 *handle);
void uverbs_handle_settle(struct uverbs_file *file, u32 handle, struct keel_object *obj);
struct keel_object *uverbs_handle_enter(struct uverbs_file *file, enum keel_object_type type,
					u32 handle);
int uverbs_handle_destroy(struct uverbs_file *file, enum keel_object_type type, u32 handle,
			  struct uverbs_events_read *read);
int uverbs_handle_forget(struct uverbs_file *file, enum keel_object_type type, u32 handle,
			 struct uverbs_events_read *read);
void uverbs_handles_destroy(struct uverbs_file *file);

#endif
