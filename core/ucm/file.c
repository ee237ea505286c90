// SPDX-License-Identifier: GPL-2.0
/* The device node, and the table of the commands that are written to it. */

#include <linux/cred.h>
#include <linux/miscdevice.h>
#include <linux/nospec.h>
#include <linux/poll.h>

#include "base/subsystem.h"
#include "file.h"
#include "ucm.h"

/* Requests and replies have grown over the years, so each has a least size. */
struct command {
	ucm_handler *run;
	ucm_handler *undo;		/* for the handle that it makes, if that cannot be told */
	u16 in_min;
	u16 out_min;			/* 0 if there is no reply */
	u16 response_offset;
	u16 id_offset;
	bool has_id;
	bool releases;
};

#define IN(name, last)	.in_min = offsetofend(struct rdma_ucm_##name, last)
#define ID(name)	.has_id = true, .id_offset = offsetof(struct rdma_ucm_##name, id)
#define OUT(name, size)	.response_offset = offsetof(struct rdma_ucm_##name, response), \
			.out_min = (size)

/*
 * Those that take a bare sockaddr_in6 are missing: the library uses them only where
 * its probe for AF_IB fails, and they cannot say that a join is to send only.
 */
static const struct command commands[] = {
	[RDMA_USER_CM_CMD_CREATE_ID] = {
		ucm_create_id, ucm_destroy_id, IN(create_id, ps), OUT(create_id, sizeof(u32))
	},
	[RDMA_USER_CM_CMD_DESTROY_ID] = {
		ucm_destroy_id, IN(destroy_id, id), OUT(destroy_id, sizeof(u32)), .releases = true
	},
	[RDMA_USER_CM_CMD_MIGRATE_ID] = {
		ucm_migrate_id, IN(migrate_id, fd), OUT(migrate_id, sizeof(u32))
	},
	[RDMA_USER_CM_CMD_GET_EVENT] = {
		ucm_get_event, IN(get_event, response),
		OUT(get_event, offsetof(struct rdma_ucm_event_resp, reserved))
	},
	[RDMA_USER_CM_CMD_QUERY] = {
		ucm_query, IN(query, option), ID(query),
		OUT(query, sizeof(struct rdma_ucm_query_path_resp))
	},
	[RDMA_USER_CM_CMD_INIT_QP_ATTR] = {
		ucm_init_qp_attr, IN(init_qp_attr, qp_state), ID(init_qp_attr),
		OUT(init_qp_attr, sizeof(struct ib_uverbs_qp_attr))
	},
	[RDMA_USER_CM_CMD_JOIN_MCAST] = {
		ucm_join, ucm_leave, IN(join_mcast, addr), ID(join_mcast),
		OUT(join_mcast, sizeof(u32))
	},
	[RDMA_USER_CM_CMD_LEAVE_MCAST] = {
		ucm_leave, IN(destroy_id, id), OUT(destroy_id, sizeof(u32)), .releases = true
	},
	[RDMA_USER_CM_CMD_SET_OPTION]	= { ucm_set_option, IN(set_option, optlen) },
	[RDMA_USER_CM_CMD_BIND]		= { ucm_bind, IN(bind, addr), ID(bind) },
	[RDMA_USER_CM_CMD_LISTEN]	= { ucm_listen, IN(listen, backlog) },
	[RDMA_USER_CM_CMD_RESOLVE_ADDR] = {
		ucm_resolve_addr, IN(resolve_addr, dst_addr), ID(resolve_addr)
	},
	[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = {
		ucm_resolve_route, IN(resolve_route, timeout_ms), ID(resolve_route)
	},
	[RDMA_USER_CM_CMD_CONNECT]	= { ucm_connect, IN(connect, id), ID(connect) },
	[RDMA_USER_CM_CMD_ACCEPT]	= { ucm_accept, IN(accept, id), ID(accept) },
	[RDMA_USER_CM_CMD_REJECT]	= { ucm_reject, IN(reject, private_data), ID(reject) },
	[RDMA_USER_CM_CMD_NOTIFY]	= { ucm_notify, IN(notify, event), ID(notify) },
	[RDMA_USER_CM_CMD_DISCONNECT]	= { ucm_disconnect, IN(disconnect, id), ID(disconnect) },
	[UCM_CMD_WRITE_CM_EVENT] = {
		ucm_write_event, .in_min = sizeof(struct ucm_write_event), .has_id = true
	},
};

static const struct command *find_command(const struct rdma_ucm_cmd_hdr *header, size_t length)
{
	const struct command *command = NULL;

	if (header->cmd < ARRAY_SIZE(commands))
		command = &commands[array_index_nospec(header->cmd, ARRAY_SIZE(commands))];
	if (!command || !command->run)
		return ERR_PTR(keel_refuse(command ? -ENOSYS : -EINVAL,
					   "the rdma_cm command %u is not supported", header->cmd));
	if (header->in > length - sizeof(*header) || header->in < command->in_min)
		return ERR_PTR(keel_refuse(-EINVAL,
					   "the command needs %u bytes, says %u and has %zu",
					   command->in_min, header->in, length - sizeof(*header)));
	if (header->out < command->out_min)
		return ERR_PTR(keel_refuse(-ENOSPC, "the reply needs %u bytes, not %u",
					   command->out_min, header->out));
	return command;
}

static int run(struct ucm_call *call, const struct command *command)
{
	int err;

	if (!command->has_id)
		return command->run(call);
	call->id = ucm_id_enter(call->file, *(u32 *)((void *)&call->in + command->id_offset));
	if (IS_ERR(call->id))
		return PTR_ERR(call->id);
	err = command->run(call);
	keel_gate_leave(&call->id->gate);
	return err;
}

static int dispatch(struct ucm_call *call, const struct command *command,
		    const struct rdma_ucm_cmd_hdr *header, const void __user *request)
{
	size_t room = command->out_min ? min_t(size_t, header->out, sizeof(call->out)) : 0;
	void __user *response = NULL;
	int err;

	if (copy_from_user(&call->in, request, min_t(size_t, header->in, sizeof(call->in))))
		return -EFAULT;
	if (room)
		response = u64_to_user_ptr(*(u64 *)((void *)&call->in + command->response_offset));

	/*
	 * Test the reply's buffer before the command runs. An event that has been taken cannot
	 * be put back, so a bad buffer would lose it. Now only a process that unmaps the buffer
	 * during the command can lose one.
	 */
	if (clear_user(response, room))
		return keel_refuse(-EFAULT, "the reply's %zu bytes cannot be reached", room);
	call->room = room;
	err = run(call, command);
	if (err || !copy_to_user(response, &call->out, room))
		return err;
	if (command->undo) {
		call->in.destroy.id = call->out.handle;
		command->undo(call);
	}
	return -EFAULT;
}

static ssize_t ucm_write(struct file *filp, const char __user *buffer, size_t length, loff_t *pos)
{
	const struct command *command;
	struct rdma_ucm_cmd_hdr header;
	struct ucm_call *call;
	int err;

	/*
	 * A command contains pointers, through which the kernel writes to the caller's memory.
	 * A user could give this descriptor to a set-uid program as its stderr, and make it
	 * print a command. So only the credentials that opened the file may write.
	 */
	if (filp->f_cred != current_cred())
		return keel_refuse(-EACCES,
				   "the credentials have changed since rdma_cm was opened");
	if (length < sizeof(header))
		return keel_refuse(-EINVAL, "%zu bytes are too few for a command", length);
	if (copy_from_user(&header, buffer, sizeof(header)))
		return -EFAULT;
	command = find_command(&header, length);
	if (IS_ERR(command))
		return PTR_ERR(command);

	/*
	 * A command that frees something must not fail for lack of memory: librdmacm does not
	 * retry it, so the id or group would stay until the file is closed.
	 */
	call = kzalloc(sizeof(*call), GFP_KERNEL | (command->releases ? __GFP_NOFAIL : 0));
	if (!call)
		return -ENOMEM;
	call->filp = filp;
	call->file = filp->private_data;
	err = dispatch(call, command, &header, buffer + sizeof(header));
	kfree(call);
	return err ?: length;
}

static __poll_t ucm_poll(struct file *filp, poll_table *table)
{
	struct ucm_file *file = filp->private_data;

	poll_wait(filp, &file->readers, table);
	return list_empty(&file->events) ? 0 : EPOLLIN | EPOLLRDNORM;
}

static int ucm_open(struct inode *inode, struct file *filp)
{
	struct ucm_file *file = kmalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);

	if (!file)
		return -ENOMEM;
	spin_lock_init(&file->lock);
	INIT_LIST_HEAD(&file->ids);
	INIT_LIST_HEAD(&file->events);
	init_waitqueue_head(&file->readers);
	filp->private_data = file;
	return stream_open(inode, filp);
}

/* Nothing else changes the list now: migrating an id holds both files. */
static int ucm_release(struct inode *inode, struct file *filp)
{
	struct ucm_file *file = filp->private_data;

	while (!list_empty(&file->ids)) {
		ucm_id_destroy(list_first_entry(&file->ids, struct ucm_id, node));
		cond_resched();
	}
	kfree_rcu(file, rcu);
	return 0;
}

const struct file_operations ucm_fops = {
	.owner		= THIS_MODULE,
	.open		= ucm_open,
	.release	= ucm_release,
	.write		= ucm_write,
	.poll		= ucm_poll,
};

static ssize_t abi_version_show(struct device *node, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", RDMA_USER_CM_ABI_VERSION);
}
static DEVICE_ATTR_RO(abi_version);

static struct attribute *node_attrs[] = { &dev_attr_abi_version.attr, NULL };
ATTRIBUTE_GROUPS(node);

static struct miscdevice node = {
	.minor		= MISC_DYNAMIC_MINOR,
	.name		= "rdma_cm",
	.nodename	= "infiniband/rdma_cm",
	.mode		= 0666,
	.fops		= &ucm_fops,
	.groups		= node_groups,
};

static int ucm_describe_chardev(struct keel_device *dev, struct keel_chardev *chardev)
{
	*chardev = (struct keel_chardev){
		node.name, MKDEV(MISC_MAJOR, node.minor), RDMA_USER_CM_ABI_VERSION
	};
	return 0;
}

static struct keel_subsystem subsystem = {
	.chardev_type	= "rdma_cm",
	.chardev	= ucm_describe_chardev,
};

int __init keel_ucm_init(void)
{
	int err = misc_register(&node);

	if (!err)
		keel_subsystem_register(&subsystem);
	return err;
}

void keel_ucm_exit(void)
{
	keel_subsystem_unregister(&subsystem);
	misc_deregister(&node);
	ucm_groups_exit();
	ucm_ids_exit();
}
