// SPDX-License-Identifier: MIT
/* The calls of fi_msg(3) and fi_tagged(3). A message needs no descriptor, so none is looked at. */

#include "msg.h"
#include "submit.h"

#define SEND		(FI_MSG | FI_SEND)
#define RECV		(FI_MSG | FI_RECV)
#define TAGGED_SEND	(FI_TAGGED | FI_SEND)
#define TAGGED_RECV	(FI_TAGGED | FI_RECV)

/* A call with the arguments that all have, under their usual names, and then those given. */
#define CALL(kind, ...) (&(struct call){						\
	.flags = (kind), .buf = (void *)buf, .len = len, .addr = addr, __VA_ARGS__	\
})

static ssize_t submit_vector(struct fid_ep *ep, const struct iovec *iov, size_t count,
			     struct call call)
{
	return call_set_buffer(&call, iov, NULL, count) ?: submit(ep, &call);
}

static ssize_t submit_msg(struct fid_ep *ep, uint64_t kind, const struct fi_msg *msg,
			  uint64_t flags)
{
	struct call call = {
		.flags = kind, .addr = msg->addr, .cq_data = msg->data, .context = msg->context,
	};

	return call_set_buffer(&call, msg->msg_iov, NULL, msg->iov_count) ?:
	       submit_with(ep, &call, flags);
}

static ssize_t msg_recv(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t addr,
			void *context)
{
	return submit(ep, CALL(RECV, .context = context));
}

static ssize_t msg_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t addr, void *context)
{
	return submit_vector(ep, iov, count,
			     (struct call){ .flags = RECV, .addr = addr, .context = context });
}

static ssize_t msg_recvmsg(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
	return submit_msg(ep, RECV, msg, flags);
}

static ssize_t msg_send(struct fid_ep *ep, const void *buf, size_t len, void *desc, fi_addr_t addr,
			void *context)
{
	return submit(ep, CALL(SEND, .context = context));
}

static ssize_t msg_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t addr, void *context)
{
	return submit_vector(ep, iov, count,
			     (struct call){ .flags = SEND, .addr = addr, .context = context });
}

static ssize_t msg_sendmsg(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
	return submit_msg(ep, SEND, msg, flags);
}

static ssize_t msg_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t addr)
{
	return submit_injected(ep, CALL(SEND));
}

static ssize_t msg_senddata(struct fid_ep *ep, const void *buf, size_t len, void *desc,
			    uint64_t data, fi_addr_t addr, void *context)
{
	return submit(ep, CALL(SEND | FI_REMOTE_CQ_DATA, .cq_data = data, .context = context));
}

static ssize_t msg_injectdata(struct fid_ep *ep, const void *buf, size_t len, uint64_t data,
			      fi_addr_t addr)
{
	return submit_injected(ep, CALL(SEND | FI_REMOTE_CQ_DATA, .cq_data = data));
}

struct fi_ops_msg msg_ops = {
	.size		= sizeof(struct fi_ops_msg),
	.recv		= msg_recv,
	.recvv		= msg_recvv,
	.recvmsg	= msg_recvmsg,
	.send		= msg_send,
	.sendv		= msg_sendv,
	.sendmsg	= msg_sendmsg,
	.inject		= msg_inject,
	.senddata	= msg_senddata,
	.injectdata	= msg_injectdata,
};

static ssize_t submit_tagged_msg(struct fid_ep *ep, uint64_t kind, const struct fi_msg_tagged *msg,
				 uint64_t flags)
{
	struct call call = {
		.flags = kind, .addr = msg->addr, .tag = msg->tag, .ignore = msg->ignore,
		.cq_data = msg->data, .context = msg->context,
	};
	size_t count = flags & FI_DISCARD ? 0 : msg->iov_count;

	return call_set_buffer(&call, msg->msg_iov, NULL, count) ?: submit_with(ep, &call, flags);
}

static ssize_t tagged_recv(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t addr,
			   uint64_t tag, uint64_t ignore, void *context)
{
	return submit(ep, CALL(TAGGED_RECV, .tag = tag, .ignore = ignore, .context = context));
}

static ssize_t tagged_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			    fi_addr_t addr, uint64_t tag, uint64_t ignore, void *context)
{
	return submit_vector(ep, iov, count, (struct call){
		.flags = TAGGED_RECV, .addr = addr, .tag = tag, .ignore = ignore,
		.context = context,
	});
}

static ssize_t tagged_recvmsg(struct fid_ep *ep, const struct fi_msg_tagged *msg, uint64_t flags)
{
	return submit_tagged_msg(ep, TAGGED_RECV, msg, flags);
}

static ssize_t tagged_send(struct fid_ep *ep, const void *buf, size_t len, void *desc,
			   fi_addr_t addr, uint64_t tag, void *context)
{
	return submit(ep, CALL(TAGGED_SEND, .tag = tag, .context = context));
}

static ssize_t tagged_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			    fi_addr_t addr, uint64_t tag, void *context)
{
	return submit_vector(ep, iov, count, (struct call){
		.flags = TAGGED_SEND, .addr = addr, .tag = tag, .context = context,
	});
}

static ssize_t tagged_sendmsg(struct fid_ep *ep, const struct fi_msg_tagged *msg, uint64_t flags)
{
	return submit_tagged_msg(ep, TAGGED_SEND, msg, flags);
}

static ssize_t tagged_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t addr,
			     uint64_t tag)
{
	return submit_injected(ep, CALL(TAGGED_SEND, .tag = tag));
}

static ssize_t tagged_senddata(struct fid_ep *ep, const void *buf, size_t len, void *desc,
			       uint64_t data, fi_addr_t addr, uint64_t tag, void *context)
{
	return submit(ep, CALL(TAGGED_SEND | FI_REMOTE_CQ_DATA, .tag = tag, .cq_data = data,
			       .context = context));
}

static ssize_t tagged_injectdata(struct fid_ep *ep, const void *buf, size_t len, uint64_t data,
				 fi_addr_t addr, uint64_t tag)
{
	return submit_injected(ep, CALL(TAGGED_SEND | FI_REMOTE_CQ_DATA, .tag = tag,
					.cq_data = data));
}

struct fi_ops_tagged tagged_ops = {
	.size		= sizeof(struct fi_ops_tagged),
	.recv		= tagged_recv,
	.recvv		= tagged_recvv,
	.recvmsg	= tagged_recvmsg,
	.send		= tagged_send,
	.sendv		= tagged_sendv,
	.sendmsg	= tagged_sendmsg,
	.inject		= tagged_inject,
	.senddata	= tagged_senddata,
	.injectdata	= tagged_injectdata,
};
