// SPDX-License-Identifier: GPL-2.0
/* Commands that come by write(), and the doorbell. */

#include <linux/cred.h>
#include <linux/uaccess.h>

#include "command.h"

/* The start of any command: enough to tell where its parts are, and a whole doorbell. */
struct start {
	struct ib_uverbs_cmd_hdr header;
	union {
		u64 response;
		struct ib_uverbs_ex_cmd_hdr extended;
		struct ib_uverbs_post_send doorbell;
	};
};

/*
 * The only command on the data path. The core's part of it uses no table, allocates nothing,
 * takes no lock and writes no reply. The provider's doorbell operation, which does the sending,
 * may lock and allocate.
 */
static int ring_doorbell(struct uverbs_file *file, const struct start *start, size_t length)
{
	struct keel_object *obj;
	struct keel_qp *qp;
	int err;

	if (length < sizeof(*start))
		return keel_refuse(-ENOSPC, "a doorbell has %zu bytes, not %zu", sizeof(*start),
				   length);
	obj = uverbs_handle_enter(file, KEEL_OBJECT_QP, start->doorbell.qp_handle);
	if (IS_ERR(obj))
		return PTR_ERR(obj);

	qp = container_of(obj, struct keel_qp, obj);
	if (qp->ops->doorbell && !start->doorbell.wr_count)
		err = qp->ops->doorbell(qp);
	else
		err = keel_refuse(-EOPNOTSUPP,
				  "work requests go in the QP's ring, not in a command");
	keel_object_leave(obj);
	return err;
}

/* The provider's data is whatever follows the core's, in both directions. */
static void locate_plain(const struct start *start, const struct uverbs_command *command,
			 void __user *body, size_t length, struct uverbs_buffers *buffers)
{
	size_t room = command->out_size ? start->header.out_words * 4 : 0;
	size_t in = min_t(size_t, length, command->in_size);
	size_t out = min_t(size_t, room, command->out_size);
	void __user *response = room ? u64_to_user_ptr(start->response) : NULL;

	*buffers = (struct uverbs_buffers){
		.in		= { body, in },
		.provider_in	= { body + in, length - in },
		.out		= { response, out },
		.provider_out	= { response + out, room - out },
	};
}

static int locate_extended(const struct start *start, void __user *body, size_t length,
			   struct uverbs_buffers *buffers)
{
	const struct ib_uverbs_ex_cmd_hdr *ex = &start->extended;
	size_t in = start->header.in_words * 8, out = start->header.out_words * 8;
	void __user *response = u64_to_user_ptr(ex->response);

	*buffers = (struct uverbs_buffers){
		.in		= { body + sizeof(*ex), in },
		.provider_in	= { body + sizeof(*ex) + in, ex->provider_in_words * 8 },
		.out		= { response, out },
		.provider_out	= { response + out, ex->provider_out_words * 8 },
	};
	if (length != sizeof(*ex) + in + buffers->provider_in.length || ex->cmd_hdr_reserved ||
	    (!response && (out || ex->provider_out_words)))
		return keel_refuse(-EINVAL, "the extended header does not describe the command");
	return 0;
}

static int execute(struct uverbs_file *file, const struct start *start, void __user *buffer,
		   size_t length)
{
	bool extended = start->header.command & IB_USER_VERBS_CMD_FLAG_EXTENDED;
	const struct uverbs_command *command;
	struct uverbs_buffers buffers;
	int err = 0;

	if (!extended && start->header.in_words * 4 != length)
		return keel_refuse(-EINVAL, "the header counts %u bytes, and %zu were written",
				   start->header.in_words * 4, length);
	if (start->header.command == IB_USER_VERBS_CMD_POST_SEND)
		return ring_doorbell(file, start, length);

	command = uverbs_command_find(start->header.command);
	if (IS_ERR(command))
		return PTR_ERR(command);
	buffer += sizeof(start->header);
	length -= sizeof(start->header);
	if (extended)
		err = locate_extended(start, buffer, length, &buffers);
	else
		locate_plain(start, command, buffer, length, &buffers);
	return err ?: uverbs_dispatch(file, command, &buffers);
}

ssize_t uverbs_write(struct file *filp, const char __user *buffer, size_t length, loff_t *pos)
{
	struct start start = {};

	/*
	 * A command contains pointers, through which the kernel writes to the caller's memory.
	 * A user could give this descriptor to a set-uid program as its stderr, and make it
	 * print a command. So only the credentials that opened the file may write.
	 */
	if (filp->f_cred != current_cred())
		return keel_refuse(-EACCES,
				   "the credentials have changed since the device was opened");
	if (length < sizeof(start.header))
		return keel_refuse(-EINVAL, "%zu bytes are too few for a command", length);
	if (copy_from_user(&start, buffer, min(length, sizeof(start))))
		return -EFAULT;
	return execute(filp->private_data, &start, (void __user *)buffer, length) ?: length;
}
