/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_UVERBS_EXPORT_H
#define _KEEL_UVERBS_EXPORT_H

#include "fd.h"
#include "file.h"

/* Inside the gate, both. */
int uverbs_export(struct uverbs_file *file, struct keel_job *job, u32 flags, struct uverbs_fd *fd);
struct keel_job_handle *uverbs_import(struct uverbs_file *file, s64 fd, u32 flags);

void uverbs_exports_end(struct uverbs_device *udev, struct list_head *exports);

#endif
