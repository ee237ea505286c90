// SPDX-License-Identifier: MIT
/* The calls of fi_rma(3). */

#include "rma.h"
#include "submit.h"

/* A call with the arguments that all have, under their usual names, and then those given. */
#define CALL(way, ...) (&(struct call){						\
	.flags = FI_RMA | (way), .addr = addr, .remote_address = remote, .key = key, __VA_ARGS__ \
})

static ssize_t submit_vector(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			     struct call *call)
{
	return call_set_buffer(call, iov, desc, count) ?: submit(ep, call);
}

static ssize_t submit_msg(struct fid_ep *ep, uint64_t way, const struct fi_msg_rma *msg,
			  uint64_t flags)
{
	struct call call = {
		.flags = FI_RMA | way, .addr = msg->addr, .cq_data = msg->data,
		.context = msg->context,
	};
	int err = call_set_buffer(&call, msg->msg_iov, msg->desc, msg->iov_count);

	if (err)
		return err;
	if (msg->rma_iov_count != 1 || msg->rma_iov->len < call.len)
		return refuse(EP_DATA, FI_EINVAL,
			      "a call has one remote range, as long as its buffer");
	call.remote_address = msg->rma_iov->addr;
	call.key = msg->rma_iov->key;
	return submit_with(ep, &call, flags);
}

static ssize_t rma_read(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t addr,
			uint64_t remote, uint64_t key, void *context)
{
	return submit(ep, CALL(FI_READ, .buf = buf, .len = len, .desc = desc, .context = context));
}

static ssize_t rma_readv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t addr, uint64_t remote, uint64_t key, void *context)
{
	return submit_vector(ep, iov, desc, count, CALL(FI_READ, .context = context));
}

static ssize_t rma_readmsg(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
	return submit_msg(ep, FI_READ, msg, flags);
}

static ssize_t rma_write(struct fid_ep *ep, const void *buf, size_t len, void *desc, fi_addr_t addr,
			 uint64_t remote, uint64_t key, void *context)
{
	return submit(ep, CALL(FI_WRITE, .buf = (void *)buf, .len = len, .desc = desc,
			       .context = context));
}

static ssize_t rma_writev(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			  fi_addr_t addr, uint64_t remote, uint64_t key, void *context)
{
	return submit_vector(ep, iov, desc, count, CALL(FI_WRITE, .context = context));
}

static ssize_t rma_writemsg(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
	return submit_msg(ep, FI_WRITE, msg, flags);
}

static ssize_t rma_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t addr,
			  uint64_t remote, uint64_t key)
{
	return submit_injected(ep, CALL(FI_WRITE, .buf = (void *)buf, .len = len));
}

static ssize_t rma_writedata(struct fid_ep *ep, const void *buf, size_t len, void *desc,
			     uint64_t data, fi_addr_t addr, uint64_t remote, uint64_t key,
			     void *context)
{
	return submit(ep, CALL(FI_WRITE | FI_REMOTE_CQ_DATA, .buf = (void *)buf, .len = len,
			       .desc = desc, .cq_data = data, .context = context));
}

static ssize_t rma_injectdata(struct fid_ep *ep, const void *buf, size_t len, uint64_t data,
			      fi_addr_t addr, uint64_t remote, uint64_t key)
{
	return submit_injected(ep, CALL(FI_WRITE | FI_REMOTE_CQ_DATA, .buf = (void *)buf,
					.len = len, .cq_data = data));
}

struct fi_ops_rma rma_ops = {
	.size		= sizeof(struct fi_ops_rma),
	.read		= rma_read,
	.readv		= rma_readv,
	.readmsg	= rma_readmsg,
	.write		= rma_write,
	.writev		= rma_writev,
	.writemsg	= rma_writemsg,
	.inject		= rma_inject,
	.writedata	= rma_writedata,
	.injectdata	= rma_injectdata,
};
