/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_UVERBS_FD_H
#define _KEEL_UVERBS_FD_H

#include <linux/fs.h>

/* A descriptor that is reserved, and not yet visible to the process. */
struct uverbs_fd {
	int number;
	struct file *filp;
};

struct uverbs_fd_type {
	const char *name;	/* in /proc/PID/fd */
	const char *purpose;	/* in a refusal */
	const struct file_operations *fops;
	size_t size;		/* of its private data */
};

void *uverbs_fd_reserve(struct uverbs_fd *fd, const struct uverbs_fd_type *type);
void uverbs_fd_finish(struct uverbs_fd *fd, int err);

#endif
