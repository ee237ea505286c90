/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_UVERBS_FILE_H
#define _KEEL_UVERBS_FILE_H

#include <linux/cdev.h>

#include "registers.h"
#include "verbs/verbs.h"

/* One /dev/infiniband/uverbsN. Open files keep its memory, and so the device's. */
struct uverbs_device {
	struct device node;
	struct cdev cdev;
	struct keel_device *dev;
	enum rdma_driver_id driver_id;	/* copied: the provider may be gone when it is asked */
	u32 abi_version;
	struct keel_gate gate;		/* around every use of dev; closed by removal */
	struct mutex files_lock;	/* files, while the gate is open */
	struct list_head files;
	struct mutex exports_lock;	/* both lists of exports, and their jobs */
	struct list_head exports;	/* of jobs, detached from their files */
};

struct uverbs_file {
	struct uverbs_device *udev;
	struct list_head node;
	struct net *net;		/* the opener's, held until the file is emptied */
	bool emptied;			/* removal has no more to do with this file */

	struct mutex lock;		/* queues, and the setting of ctx and async */
	struct keel_context *ctx;
	struct list_head queues;	/* of events, each with a descriptor of its own */
	struct uverbs_queue *async;	/* gets the events of objects that name none */

	struct xarray handles;
	u32 next_handle;
	struct list_head exports;	/* of jobs, which end with this file */

	struct uverbs_registers registers;
};

extern const struct file_operations uverbs_fops;

void uverbs_evict_files(struct uverbs_device *udev);

/* gate.c */
int uverbs_enter(struct uverbs_file *file);
void uverbs_leave(struct uverbs_file *file);
struct keel_context *uverbs_context(struct uverbs_file *file);
void uverbs_await_eviction(struct uverbs_file *file);

ssize_t uverbs_write(struct file *filp, const char __user *buffer, size_t length, loff_t *pos);
long uverbs_ioctl(struct file *filp, unsigned int command, unsigned long argument);

#endif
