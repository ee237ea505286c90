// SPDX-License-Identifier: GPL-2.0
/*
 * Commands to the RoCE firmware.
 *
 * One command is sent at a time, and the firmware counts as failed after two time-outs in a row.
 * So the command queue cannot fill up, and the cookie of a late reply is never that of the
 * command which is being waited for.
 */

#include <linux/sizes.h>

#include "channel.h"

#define QUEUE_SLOTS	8192
#define REPLY_ENTRIES	SZ_64K		/* every QP can have an error waiting */
#define ANSWER_SIZE	BC_PAGE_SIZE
#define MAX_TIMEOUTS	2
#define POLL_INTERVAL	(HZ / 10)	/* for a fatal error, or a reply whose interrupt was lost */

static const char *const purposes[] = {
	[BC_CREATE_QP]		= "create a QP",
	[BC_DESTROY_QP]		= "destroy a QP",
	[BC_MODIFY_QP]		= "move a QP",
	[BC_QUERY_QP]		= "read a QP",
	[BC_CREATE_SRQ]		= "create an SRQ",
	[BC_DESTROY_SRQ]	= "destroy an SRQ",
	[BC_CREATE_CQ]		= "create a CQ",
	[BC_DESTROY_CQ]		= "destroy a CQ",
	[BC_CREATE_KEY]		= "create a key",
	[BC_DESTROY_KEY]	= "destroy a key",
	[BC_REGISTER_MR]	= "register a region",
	[BC_CREATE_GID]		= "store a GID",
	[BC_DESTROY_GID]	= "forget a GID",
	[BC_CREATE_AH]		= "create an AH",
	[BC_DESTROY_AH]		= "destroy an AH",
	[BC_MODIFY_GID]		= "change a GID",
	[BC_START]		= "start RoCE",
	[BC_STOP]		= "stop RoCE",
	[BC_QUERY_LIMITS]	= "tell its limits",
	[BC_SHARE_WITH_VFS]	= "set the shares of its VFs",
	[BC_QUERY_VERSION]	= "tell its version",
	[BC_SET_CONGESTION]	= "set congestion control",
	[BC_QUERY_CONGESTION]	= "tell its DSCP",
	[BC_QUERY_ERRORS]	= "read its error counters",
	[BC_QUERY_TRAFFIC]	= "read its traffic counters",
};

static void bc_channel_deliver(struct bc_nq *nq, const struct bc_nqe *nqe)
{
	struct bc_channel *channel = container_of(nq, struct bc_channel, replies);
	struct bc_call *call = channel->awaited;

	if ((nqe->type & BC_NQE_TYPE) != BC_NQE_REPLY ||
	    nqe->event >= BC_EVENT_QP_ERROR) {
		channel->event(channel, nqe);
	} else if (call && nqe->cookie == call->header->cookie) {
		call->reply = *nqe;
		channel->awaited = NULL;
		complete(&call->replied);
	}
}

/* Returns the call that was awaited until now. */
static struct bc_call *set_awaited(struct bc_channel *channel, struct bc_call *call)
{
	guard(spinlock_irqsave)(&channel->replies.lock);
	swap(channel->awaited, call);
	return call;
}

static void submit(struct bc_channel *channel, const struct bc_call *call)
{
	void *queue = bc_memory_start(channel->queue);

	for (size_t done = 0; done < call->size; done += BC_SLOT_SIZE)
		memcpy_and_pad(queue + channel->produced++ % QUEUE_SLOTS * BC_SLOT_SIZE,
			       BC_SLOT_SIZE, call->command + done, call->size - done, 0);
	writel(channel->produced | (channel->used ? 0 : BC_MAILBOX_FIRST),
	       channel->mailbox + offsetof(struct bc_mailbox, producer));
	writel(1, channel->mailbox + BC_MAILBOX_TRIGGER);
	channel->used = true;
}

/*
 * bnxt_en can stop our interrupt at any time, and then wait for us while it holds RTNL. So this
 * does not rely on the interrupt, and also polls for the reply.
 */
static bool exchange(struct bc_channel *channel, struct bc_call *call)
{
	unsigned long deadline = jiffies + channel->function->timeout * HZ;

	init_completion(&call->replied);
	set_awaited(channel, call);
	submit(channel, call);
	while (!wait_for_completion_timeout(&call->replied,
					    READ_ONCE(channel->replies.irq) ? POLL_INTERVAL : 1)) {
		bc_nq_poll(&channel->replies);
		if (bc_is_dead(channel->function) || time_after(jiffies, deadline))
			break;
	}
	return !set_awaited(channel, NULL);
}

static int prepare(struct bc_channel *channel, struct bc_call *call)
{
	struct bc_header *header = call->header ?: call->command;
	int err;

	call->header = header;
	header->opcode = call->opcode;
	header->cookie = cpu_to_le16(channel->cookie++ % QUEUE_SLOTS);
	if (header == call->command)
		header->slots = DIV_ROUND_UP(call->size, BC_SLOT_SIZE);
	if (!call->answer)
		return 0;

	err = channel->answer ? 0 : bc_memory_alloc(channel->function, ANSWER_SIZE,
						    &channel->answer);
	if (err) {
		bc_memory_release(xchg(&channel->answer, NULL), false);
		return err;
	}
	memset(bc_memory_start(channel->answer), 0, call->answer_size);
	header->answer_slots = DIV_ROUND_UP(call->answer_size, BC_SLOT_SIZE);
	header->answer_address = cpu_to_le64(channel->answer->root);
	return 0;
}

static int refuse_dead(const struct bc_function *function)
{
	return keel_refuse(-EIO, "the firmware of %s is dead", bc_name(function));
}

static int handle_timeout(struct bc_channel *channel, const struct bc_call *call)
{
	struct bc_function *function = channel->function;

	/* The firmware may still write the answer, so later queries get a new buffer. */
	if (call->answer)
		bc_memory_release(xchg(&channel->answer, NULL), true);
	if (bc_is_dead(function))
		return refuse_dead(function);

	dev_warn(&function->pdev->dev, "the firmware did not answer a command to %s\n",
		 purposes[call->opcode]);
	if (++channel->timeouts == MAX_TIMEOUTS) {
		WRITE_ONCE(function->dead, true);
		bc_fail(function, "the firmware has stopped answering");
	}
	return keel_refuse(-ETIMEDOUT, "the firmware of %s had %u s to %s, and did not answer",
			   bc_name(function), function->timeout, purposes[call->opcode]);
}

int bc_call(struct bc_channel *channel, struct bc_call *call)
{
	struct bc_function *function = channel->function;
	int err;

	guard(mutex)(&channel->lock);
	err = bc_is_dead(function) ? refuse_dead(function) : prepare(channel, call);
	if (err)
		return err;
	if (!exchange(channel, call))
		return handle_timeout(channel, call);

	channel->timeouts = 0;
	if (call->reply.status)
		return keel_refuse(-EREMOTEIO, "the firmware of %s would not %s: status %#x",
				   bc_name(function), purposes[call->opcode], call->reply.status);
	if (call->answer)
		memcpy(call->answer, bc_memory_start(channel->answer), call->answer_size);
	return 0;
}

int bc_call_retrying(struct bc_channel *channel, struct bc_call *call)
{
	int err = -EREMOTEIO;

	for (int try = 0; try < BC_TRIES && err == -EREMOTEIO; try++)
		err = bc_call(channel, call);
	return err;
}

static void write_mailbox(struct bc_channel *channel)
{
	const struct bc_mailbox mailbox = {
		.queue		= cpu_to_le64(channel->queue->root),
		.slots_times_4	= cpu_to_le16(QUEUE_SLOTS * 4),
		.reply_ring	= cpu_to_le16(channel->replies.number),
	};

	__iowrite32_copy(channel->mailbox, &mailbox, sizeof(mailbox) / sizeof(u32));
}

int bc_channel_open(struct bc_channel *channel)
{
	struct bc_function *function = channel->function;
	int err;

	mutex_init(&channel->lock);
	channel->replies.function = function;
	channel->replies.size = REPLY_ENTRIES;
	channel->replies.deliver = bc_channel_deliver;
	channel->mailbox = pci_iomap_range(function->pdev, 0, BC_MAILBOX,
					   BC_MAILBOX_TRIGGER + sizeof(u32));
	if (!channel->mailbox)
		return keel_refuse(-ENOMEM, "the mailbox of %s cannot be mapped",
				   bc_name(function));
	err = bc_memory_alloc(function, QUEUE_SLOTS * BC_SLOT_SIZE, &channel->queue) ?:
	      bc_nq_open(&channel->replies);
	if (!err)
		write_mailbox(channel);
	return err;
}

/* @in_use says that RoCE may not have stopped. */
void bc_channel_close(struct bc_channel *channel, bool in_use)
{
	if (!channel->mailbox)
		return;
	bc_nq_close(&channel->replies);
	bc_memory_release(channel->queue, in_use || channel->timeouts);
	bc_memory_release(channel->answer, false);
	pci_iounmap(channel->function->pdev, channel->mailbox);
	mutex_destroy(&channel->lock);
}
