// SPDX-License-Identifier: GPL-2.0
/* The descriptors that a command makes. A process sees one only if the whole command succeeds. */

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/slab.h>
#include <keel/refusal.h>

#include "fd.h"

/* Returns the zeroed private data, which the caller must make fit for the file's release. */
void *uverbs_fd_reserve(struct uverbs_fd *fd, const struct uverbs_fd_type *type)
{
	struct file *filp;
	void *data;

	fd->number = get_unused_fd_flags(O_CLOEXEC);
	if (fd->number < 0)
		return ERR_PTR(keel_refuse(fd->number, "no file descriptor is free for %s",
					   type->purpose));

	data = kzalloc(type->size, GFP_KERNEL_ACCOUNT);
	filp = data ? anon_inode_getfile(type->name, type->fops, data, O_RDONLY) : ERR_PTR(-ENOMEM);
	if (IS_ERR(filp)) {
		kfree(data);
		put_unused_fd(fd->number);
		return ERR_PTR(keel_refuse(PTR_ERR(filp), "no file can be made for %s",
					   type->purpose));
	}
	fd->filp = filp;
	return data;
}

/* The last step of a command, since installing a descriptor cannot be undone. */
void uverbs_fd_finish(struct uverbs_fd *fd, int err)
{
	if (!fd->filp)
		return;
	if (err) {
		fput(fd->filp);
		put_unused_fd(fd->number);
	} else {
		fd_install(fd->number, fd->filp);
	}
}
