// SPDX-License-Identifier: GPL-2.0
/* An open umad node: its ioctls, and MADs to and from the process. */

#include <linux/memcontrol.h>
#include <linux/nospec.h>
#include <linux/nsproxy.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/unaligned.h>

#include "base/device.h"
#include "base/netns.h"
#include "file.h"

#define MIN_MAD_SIZE offsetof(struct keel_mad, vendor_reserved)

DEFINE_MUTEX(umad_lock);	/* see file.h */

static size_t header_size(const struct umad_file *file)
{
	return READ_ONCE(file->has_pkey_index) ? sizeof(struct ib_user_mad_hdr) :
						 sizeof(struct ib_user_mad_hdr_old);
}

static bool is_gone(const struct umad_file *file)
{
	return !keel_gate_is_open(&file->port->gate);
}

static ssize_t umad_write(struct file *filp, const char __user *buf, size_t count, loff_t *pos)
{
	struct umad_file *file = filp->private_data;
	size_t size = header_size(file);
	struct umad_packet packet = {};
	int err;

	if (count < size + MIN_MAD_SIZE || count > size + sizeof(packet.mad))
		return keel_refuse(-EINVAL,
				   "a write is a header of %zu bytes and one MAD of %zu to %zu",
				   size, MIN_MAD_SIZE, sizeof(packet.mad));
	if (copy_from_user(&packet.header, buf, size) ||
	    copy_from_user(&packet.mad, buf + size, count - size))
		return -EFAULT;
	if (packet.header.id >= UMAD_FILE_AGENTS)
		return keel_refuse(-EINVAL, "an agent's id is less than %d", UMAD_FILE_AGENTS);
	packet.header.id = array_index_nospec(packet.header.id, UMAD_FILE_AGENTS);

	if (!keel_gate_enter(&file->port->gate))
		return umad_refuse_gone(file->port, -EIO);
	err = umad_send(file, &packet);
	keel_gate_leave(&file->port->gate);
	return err ?: count;
}

static bool is_readable(const struct umad_file *file)
{
	return !list_empty(&file->unread) || is_gone(file);
}

/* The packet is counted as unread until finish_reading(), which may put it back. */
static struct umad_packet *start_reading(struct umad_file *file)
{
	struct umad_packet *packet;

	guard(mutex)(&umad_lock);
	if (is_gone(file))
		return ERR_PTR(umad_refuse_gone(file->port, -EIO));
	packet = list_first_entry_or_null(&file->unread, struct umad_packet, node);
	if (packet)
		list_del(&packet->node);
	return packet;
}

static void finish_reading(struct umad_file *file, struct umad_packet *packet, bool delivered)
{
	guard(mutex)(&umad_lock);
	if (delivered) {
		file->unread_count--;
		kfree(packet);
	} else {
		list_add(&packet->node, &file->unread);
		wake_up_interruptible(&file->readers);
	}
}

static ssize_t copy_packet(char __user *buf, size_t count, struct umad_packet *packet, size_t size)
{
	size_t total = size + packet->length;

	if (count < total)
		return keel_refuse(-EINVAL, "a read of %zu bytes met a MAD of %zu with its header",
				   count, total);
	packet->header.length = total;
	if (copy_to_user(buf, &packet->header, size) ||
	    copy_to_user(buf + size, &packet->mad, packet->length))
		return -EFAULT;
	return total;
}

static ssize_t umad_read(struct file *filp, char __user *buf, size_t count, loff_t *pos)
{
	struct umad_file *file = filp->private_data;
	struct umad_packet *packet;
	ssize_t result;

	if (count < header_size(file))
		return keel_refuse(-EINVAL, "a read of %zu bytes has no room for a header", count);
	while (!(packet = start_reading(file))) {
		if (filp->f_flags & O_NONBLOCK)
			return -EAGAIN;
		if (wait_event_interruptible(file->readers, is_readable(file)))
			return -ERESTARTSYS;
	}
	if (IS_ERR(packet))
		return PTR_ERR(packet);
	result = copy_packet(buf, count, packet, header_size(file));
	finish_reading(file, packet, result >= 0);
	return result;
}

static __poll_t umad_poll(struct file *filp, poll_table *wait)
{
	struct umad_file *file = filp->private_data;

	poll_wait(filp, &file->readers, wait);
	guard(mutex)(&umad_lock);
	if (is_gone(file))
		return EPOLLERR;
	return EPOLLOUT | EPOLLWRNORM | (is_readable(file) ? EPOLLIN | EPOLLRDNORM : 0);
}

static int remove_agent(struct umad_file *file, u32 id)
{
	struct umad_agent *agent = NULL;

	guard(mutex)(&umad_lock);
	if (id < UMAD_FILE_AGENTS)
		agent = file->agents[array_index_nospec(id, UMAD_FILE_AGENTS)];
	if (!agent)
		return keel_refuse(-EINVAL, "this umad file has no agent %u", id);
	umad_agent_remove(agent);
	return 0;
}

/* The older request is brought into the form of the newer, which also enables the P_Key index. */
static int add_agent(struct umad_file *file, const struct ib_user_mad_reg_req2 *request,
		     bool enables_pkey_index, u32 __user *id_out)
{
	struct umad_service service = {};
	int id;

	if (!request->qpn)
		return keel_refuse(-EPROTONOSUPPORT,
				   "%s is on Ethernet, which has no QP 0 and no subnet management",
				   file->port->dev->name);
	if (request->qpn != KEEL_GSI_QPN || request->rmpp_version > 1)
		return keel_refuse(-EINVAL, "an agent is on QP 1, and RMPP has only version 1");
	if (request->rmpp_version && request->mgmt_class &&
	    !umad_class_has_rmpp(request->mgmt_class))
		return keel_refuse(-EINVAL, "class %#x has no RMPP", request->mgmt_class);
	service.wants_rmpp = request->rmpp_version && !(request->flags & IB_USER_MAD_USER_RMPP);
	if (request->mgmt_class) {
		service.class = request->mgmt_class;
		service.class_version = request->mgmt_class_version;
		service.oui = umad_is_vendor_class(service.class) ? request->oui : 0;
		bitmap_from_arr64(service.methods, request->method_mask, UMAD_METHODS);
	}

	scoped_guard(mutex, &umad_lock) {
		id = umad_agent_add(file, &service);
		if (id < 0)
			return id;
		if (enables_pkey_index && !file->has_registered)
			WRITE_ONCE(file->has_pkey_index, true);
		file->has_registered = true;
	}
	if (!put_user(id, id_out))
		return 0;
	remove_agent(file, id);
	return -EFAULT;
}

static int register_agent(struct umad_file *file, struct ib_user_mad_reg_req __user *arg)
{
	struct ib_user_mad_reg_req old;

	if (copy_from_user(&old, arg, sizeof(old)))
		return -EFAULT;
	return add_agent(file, &(struct ib_user_mad_reg_req2){
		.qpn			= old.qpn,
		.mgmt_class		= old.mgmt_class,
		.mgmt_class_version	= old.mgmt_class_version,
		.method_mask		= { old.method_mask[0], old.method_mask[1] },
		.oui			= get_unaligned_be24(old.oui),
		.rmpp_version		= old.rmpp_version,
	}, false, &arg->id);
}

static int register_agent2(struct umad_file *file, struct ib_user_mad_reg_req2 __user *arg)
{
	struct ib_user_mad_reg_req2 request;

	if (copy_from_user(&request, arg, sizeof(request)))
		return -EFAULT;
	/* The library learns from the reply which flags there are. */
	if (request.flags & ~IB_USER_MAD_REG_FLAGS_CAP)
		return put_user(IB_USER_MAD_REG_FLAGS_CAP, &arg->flags) ?:
		       keel_refuse(-EINVAL, "an agent's flags %#x are unknown", request.flags);
	return add_agent(file, &request, true, &arg->id);
}

static int enable_pkey_index(struct umad_file *file)
{
	guard(mutex)(&umad_lock);
	if (file->has_registered)
		return keel_refuse(-EINVAL, "the P_Key index is enabled before the first agent");
	WRITE_ONCE(file->has_pkey_index, true);
	return 0;
}

static long umad_ioctl(struct file *filp, unsigned int command, unsigned long address)
{
	struct umad_file *file = filp->private_data;
	void __user *arg = (void __user *)address;
	u32 id;

	switch (command) {
	case IB_USER_MAD_REGISTER_AGENT:
		return register_agent(file, arg);
	case IB_USER_MAD_REGISTER_AGENT2:
		return register_agent2(file, arg);
	case IB_USER_MAD_UNREGISTER_AGENT:
		return get_user(id, (u32 __user *)arg) ?: remove_agent(file, id);
	case IB_USER_MAD_ENABLE_PKEY:
		return enable_pkey_index(file);
	}
	return -ENOTTY;
}

/* The inode's hold on the cdev keeps the port for as long as the file is open. */
static int umad_open(struct inode *inode, struct file *filp)
{
	struct umad_port *port = container_of(inode->i_cdev, struct umad_port, cdev);
	struct net *net = current->nsproxy->net_ns;
	struct umad_file *file;

	guard(rwsem_read)(&keel_devices_lock);
	if (!keel_gate_is_open(&port->gate))
		return umad_refuse_gone(port, -ENXIO);
	if (!keel_netns_sees(net, port->dev))
		return keel_refuse(-EPERM, "%s belongs to another network namespace",
				   dev_name(&port->node));

	file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);
	if (!file)
		return keel_refuse(-ENOMEM, "no memory to open %s", dev_name(&port->node));
	file->port = port;
	file->net = get_net(net);
	file->uid = current_euid();
	file->memcg = get_mem_cgroup_from_mm(current->mm);
	INIT_LIST_HEAD(&file->unread);
	init_waitqueue_head(&file->readers);
	INIT_LIST_HEAD(&file->awaiting);
	INIT_DELAYED_WORK(&file->timeout_work, umad_timeout_work);
	scoped_guard(mutex, &umad_lock)
		list_add(&file->node, &port->files);
	filp->private_data = file;
	return stream_open(inode, filp);
}

static int umad_release(struct inode *inode, struct file *filp)
{
	struct umad_file *file = filp->private_data;
	struct umad_packet *packet, *next;

	scoped_guard(mutex, &umad_lock) {
		umad_agents_remove(file);
		list_del(&file->node);
	}
	cancel_delayed_work_sync(&file->timeout_work);
	list_for_each_entry_safe(packet, next, &file->unread, node)
		kfree(packet);
	mem_cgroup_put(file->memcg);
	put_net(file->net);
	kfree(file);
	return 0;
}

const struct file_operations umad_fops = {
	.owner		= THIS_MODULE,
	.open		= umad_open,
	.release	= umad_release,
	.read		= umad_read,
	.write		= umad_write,
	.poll		= umad_poll,
	.unlocked_ioctl	= umad_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
};
