/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_UVERBS_IOCTL_H
#define _KEEL_UVERBS_IOCTL_H

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "command.h"

/* A method's own attributes are numbered from 0. The provider's two come after them. */
#define UVERBS_OWN_ATTRS	6
#define UVERBS_PROVIDER_IN	UVERBS_OWN_ATTRS
#define UVERBS_PROVIDER_OUT	(UVERBS_OWN_ATTRS + 1)

enum uverbs_attr_kind {
	UVERBS_NONE,
	UVERBS_NUMBER,		/* 4 or 8 bytes */
	UVERBS_INPUT,
	UVERBS_OUTPUT,
	UVERBS_NEW_FD,
};

/* One ioctl in progress. An absent attribute is 0, or an empty buffer. */
struct uverbs_request {
	struct uverbs_file *file;
	struct uverbs_attr {
		struct ib_uverbs_attr __user *origin;	/* NULL if absent */
		u16 flags;
		u64 number;
		struct uverbs_buffer buffer;
	} attr[UVERBS_PROVIDER_OUT + 1];
};

struct uverbs_method {
	u16 object;
	u16 id;
	/* Runs outside the gate, and fills every output or fails. */
	int (*run)(struct uverbs_request *request);
	u8 required;			/* a bit for each attribute */
	u8 kinds[UVERBS_PROVIDER_OUT + 1];
};

const struct uverbs_method *uverbs_method_find(u16 object, u16 id);

#endif
