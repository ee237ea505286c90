// SPDX-License-Identifier: GPL-2.0
/* The methods on regions, which do what the write commands cannot. */

#include <linux/uaccess.h>

#include "ioctl.h"
#include "verbs/advice.h"

#define ADVISE_ATTR(name)	UVERBS_ATTR_ADVISE_MR_##name
#define DMABUF_ATTR(name)	UVERBS_ATTR_REG_DMABUF_MR_##name
#define QUERY_ATTR(name)	UVERBS_ATTR_QUERY_MR_##name

#define DMABUF_ACCESS	(IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_REMOTE_READ | \
			 IB_UVERBS_ACCESS_REMOTE_WRITE | IB_UVERBS_ACCESS_REMOTE_ATOMIC | \
			 IB_UVERBS_ACCESS_RELAXED_ORDERING)

struct new_mr {
	u64 address;			/* or the offset into a dma-buf */
	u64 length;
	const struct uverbs_attr *pd;
	const struct uverbs_attr *jkey;	/* optional, like fd */
	const struct uverbs_attr *fd;
	struct keel_mr_attr attr;	/* its umem is cleared once the region has it */
	u32 lkey;
	u32 rkey;
};

static struct keel_umem *get_memory(const struct keel_device *dev, const struct new_mr *new)
{
	u32 access = new->attr.access;
	int err;

	if (!new->fd)
		return keel_mr_get_memory(dev, new->address, new->length, new->attr.iova, access);

	/* This is how a library probes for the feature, so it is not recorded as a refusal. */
	if (!dev->attr.dmabuf)
		return ERR_PTR((int)new->fd->number == -1 ? -EOPNOTSUPP :
			       keel_refuse(-EOPNOTSUPP, "%s cannot register a dma-buf", dev->name));
	if (access & ~DMABUF_ACCESS)
		return ERR_PTR(keel_refuse(-EINVAL, "a dma-buf cannot have the access flags %#x",
					   access & ~DMABUF_ACCESS));
	err = keel_mr_check(dev, new->address, new->length, new->attr.iova, access);
	if (err)
		return ERR_PTR(err);
	return keel_umem_import(new->fd->number, new->address, new->length,
				keel_access_writes(access));
}

static void *uverbs_create_mr(struct uverbs_request *request, struct keel_udata *udata, void *arg)
{
	struct new_mr *new = arg;
	struct keel_mr *mr;

	new->attr.jkey = new->jkey ? new->jkey->object : NULL;
	mr = keel_mr_create_user(new->pd->object, &new->attr, udata);
	if (!IS_ERR(mr))
		*new = (struct new_mr){ .lkey = mr->lkey, .rkey = mr->rkey };
	return mr;
}

static int register_memory(struct uverbs_request *request, struct new_mr *new)
{
	struct keel_umem *umem = get_memory(request->file->udev->dev, new);
	int err;

	if (IS_ERR(umem))
		return PTR_ERR(umem);
	new->attr.umem = umem;
	err = uverbs_request_create(request, uverbs_create_mr, new);
	keel_umem_release(new->attr.umem);
	return err;
}

static int deliver_key(const struct uverbs_attr *narrow, const struct uverbs_attr *wide, u32 key)
{
	u64 key64 = key;

	return uverbs_attr_deliver(narrow, &key, sizeof(key)) ?:
	       uverbs_attr_deliver(wide, &key64, sizeof(key64));
}

static int uverbs_mr_register(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = request->attr;
	bool has_fd = attr[KEEL_MR_ATTR_FD].origin;
	struct new_mr new = {
		.address	= attr[has_fd ? KEEL_MR_ATTR_FD_OFFSET : KEEL_MR_ATTR_ADDR].number,
		.length		= attr[KEEL_MR_ATTR_LENGTH].number,
		.pd		= &attr[KEEL_MR_ATTR_PD_HANDLE],
		.jkey		= &attr[KEEL_MR_ATTR_JKEY_HANDLE],
		.fd		= has_fd ? &attr[KEEL_MR_ATTR_FD] : NULL,
		.attr.iova	= attr[KEEL_MR_ATTR_IOVA].number,
		.attr.access	= uverbs_attr_u32(&attr[KEEL_MR_ATTR_ACCESS_FLAGS]),
	};

	if (has_fd == !!attr[KEEL_MR_ATTR_ADDR].origin ||
	    has_fd != !!attr[KEEL_MR_ATTR_FD_OFFSET].origin)
		return keel_refuse(-EINVAL, "a region has an address, or a dma-buf and an offset");
	if (attr[KEEL_MR_ATTR_FLAGS].number || attr[KEEL_MR_ATTR_REQ_RKEY64].number)
		return keel_refuse(-EOPNOTSUPP, "a region's key cannot be chosen");
	if (attr[KEEL_MR_ATTR_PARENT_MR_HANDLE].origin || attr[KEEL_MR_ATTR_DERIVE_CNT].number)
		return keel_refuse(-EOPNOTSUPP, "derived regions are not supported");
	return register_memory(request, &new) ?:
	       deliver_key(&attr[KEEL_MR_ATTR_RESP_LKEY], &attr[KEEL_MR_ATTR_RESP_LKEY64],
			   new.lkey) ?:
	       deliver_key(&attr[KEEL_MR_ATTR_RESP_RKEY], &attr[KEEL_MR_ATTR_RESP_RKEY64],
			   new.rkey);
}

/*
 * This takes no attribute of the provider's. libmlx5 sends one only to ask for a "data direct"
 * path, and NCCL would go on to use that if the answer were anything but EPROTONOSUPPORT.
 */
static int uverbs_mr_register_dmabuf(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = request->attr;
	struct new_mr new = {
		.address	= attr[DMABUF_ATTR(OFFSET)].number,
		.length		= attr[DMABUF_ATTR(LENGTH)].number,
		.pd		= &attr[DMABUF_ATTR(PD_HANDLE)],
		.fd		= &attr[DMABUF_ATTR(FD)],
		.attr.iova	= attr[DMABUF_ATTR(IOVA)].number,
		.attr.access	= uverbs_attr_u32(&attr[DMABUF_ATTR(ACCESS_FLAGS)]),
	};

	return register_memory(request, &new) ?:
	       uverbs_attr_deliver(&attr[DMABUF_ATTR(RESP_LKEY)], &new.lkey, sizeof(u32)) ?:
	       uverbs_attr_deliver(&attr[DMABUF_ATTR(RESP_RKEY)], &new.rkey, sizeof(u32));
}

/* For ibv_import_mr(). */
static int uverbs_mr_query(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = request->attr;
	int err = uverbs_request_enter(request);
	u64 length, iova;
	struct keel_mr *mr;
	u32 lkey, rkey;

	if (err)
		return err;
	mr = attr[QUERY_ATTR(HANDLE)].object;
	mutex_lock(&mr->obj.lock);
	lkey = mr->lkey;
	rkey = mr->rkey;
	length = mr->length;
	iova = mr->iova;
	mutex_unlock(&mr->obj.lock);
	uverbs_request_leave(request);

	return uverbs_attr_deliver(&attr[QUERY_ATTR(RESP_LKEY)], &lkey, sizeof(lkey)) ?:
	       uverbs_attr_deliver(&attr[QUERY_ATTR(RESP_RKEY)], &rkey, sizeof(rkey)) ?:
	       uverbs_attr_deliver(&attr[QUERY_ATTR(RESP_LENGTH)], &length, sizeof(length)) ?:
	       uverbs_attr_deliver(&attr[QUERY_ATTR(RESP_IOVA)], &iova, sizeof(iova));
}

static int advise(struct uverbs_request *request, const struct keel_sge __user *entry)
{
	const struct uverbs_attr *attr = request->attr;
	struct keel_advice advice = {
		.kind = attr[ADVISE_ATTR(ADVICE)].number,
		.wait = attr[ADVISE_ATTR(FLAGS)].number & IB_UVERBS_ADVISE_MR_FLAG_FLUSH,
	};
	struct keel_sge range;
	int err;

	if (copy_from_user(&range, entry, sizeof(range)))
		return keel_refuse(-EFAULT, "the list of ranges cannot be reached");
	err = uverbs_request_enter(request);
	if (err)
		return err;
	err = keel_advice_prepare(&advice, attr[ADVISE_ATTR(PD_HANDLE)].object, &range);
	uverbs_request_leave(request);
	return err ?: keel_advice_follow(&advice);
}

static int uverbs_mr_advise(struct uverbs_request *request)
{
	const struct uverbs_buffer *list = &request->attr[ADVISE_ATTR(SGE_LIST)].buffer;
	u64 flags = request->attr[ADVISE_ATTR(FLAGS)].number;
	int err = 0;

	if (flags & ~IB_UVERBS_ADVISE_MR_FLAG_FLUSH)
		return keel_refuse(-EINVAL, "advice has no flags %#llx", flags);
	if (!list->length || list->length % sizeof(struct keel_sge))
		return keel_refuse(-EINVAL, "%zu bytes are not a list of ranges", list->length);
	for (size_t at = 0; at < list->length && !err; at += sizeof(struct keel_sge))
		err = advise(request, list->address + at);
	return err;
}

const struct uverbs_method uverbs_mr_methods[] = {
	{
		UVERBS_OBJECT_MR, KEEL_METHOD_MR_REG, uverbs_mr_register,
		.required = GENMASK(KEEL_MR_ATTR_PD_HANDLE, 0) | BIT(KEEL_MR_ATTR_IOVA) |
			    GENMASK(KEEL_MR_ATTR_ACCESS_FLAGS, KEEL_MR_ATTR_LENGTH),
		.kinds = {
			[KEEL_MR_ATTR_HANDLE]		= UVERBS_NEW_HANDLE,
			[KEEL_MR_ATTR_PD_HANDLE]	= UVERBS_HANDLE_OF(PD),
			[KEEL_MR_ATTR_IOVA]		= UVERBS_NUMBER,
			[KEEL_MR_ATTR_ADDR]		= UVERBS_NUMBER,
			[KEEL_MR_ATTR_LENGTH]		= UVERBS_NUMBER,
			[KEEL_MR_ATTR_ACCESS_FLAGS]	= UVERBS_NUMBER,
			[KEEL_MR_ATTR_FD]		= UVERBS_FD,
			[KEEL_MR_ATTR_FD_OFFSET]	= UVERBS_NUMBER,
			[KEEL_MR_ATTR_RESP_LKEY]	= UVERBS_OUTPUT,
			[KEEL_MR_ATTR_RESP_RKEY]	= UVERBS_OUTPUT,
			[KEEL_MR_ATTR_FLAGS]		= UVERBS_NUMBER,
			[KEEL_MR_ATTR_JKEY_HANDLE]	= UVERBS_HANDLE_OF(JKEY),
			[KEEL_MR_ATTR_PARENT_MR_HANDLE]	= UVERBS_HANDLE_OF(MR),
			[KEEL_MR_ATTR_DERIVE_CNT]	= UVERBS_U32,
			[KEEL_MR_ATTR_REQ_RKEY64]	= UVERBS_NUMBER,
			[KEEL_MR_ATTR_RESP_LKEY64]	= UVERBS_OUTPUT,
			[KEEL_MR_ATTR_RESP_RKEY64]	= UVERBS_OUTPUT,
			[UVERBS_PROVIDER_IN]		= UVERBS_INPUT,
			[UVERBS_PROVIDER_OUT]		= UVERBS_OUTPUT,
		},
	}, {
		UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR, uverbs_mr_register_dmabuf,
		.required = GENMASK(DMABUF_ATTR(FD), 0) |
			    GENMASK(DMABUF_ATTR(RESP_RKEY), DMABUF_ATTR(RESP_LKEY)),
		.kinds = {
			[DMABUF_ATTR(HANDLE)]		= UVERBS_NEW_HANDLE,
			[DMABUF_ATTR(PD_HANDLE)]	= UVERBS_HANDLE_OF(PD),
			[DMABUF_ATTR(OFFSET)]		= UVERBS_NUMBER,
			[DMABUF_ATTR(LENGTH)]		= UVERBS_NUMBER,
			[DMABUF_ATTR(IOVA)]		= UVERBS_NUMBER,
			[DMABUF_ATTR(FD)]		= UVERBS_U32,
			[DMABUF_ATTR(ACCESS_FLAGS)]	= UVERBS_NUMBER,
			[DMABUF_ATTR(RESP_LKEY)]	= UVERBS_OUTPUT,
			[DMABUF_ATTR(RESP_RKEY)]	= UVERBS_OUTPUT,
		},
	}, {
		UVERBS_OBJECT_MR, UVERBS_METHOD_QUERY_MR, uverbs_mr_query,
		.required = GENMASK(QUERY_ATTR(RESP_LENGTH), 0),
		.kinds = {
			[QUERY_ATTR(HANDLE)]		= UVERBS_HANDLE_OF(MR),
			[QUERY_ATTR(RESP_LKEY)]		= UVERBS_OUTPUT,
			[QUERY_ATTR(RESP_RKEY)]		= UVERBS_OUTPUT,
			[QUERY_ATTR(RESP_LENGTH)]	= UVERBS_OUTPUT,
			[QUERY_ATTR(RESP_IOVA)]		= UVERBS_OUTPUT,
		},
	}, {
		UVERBS_OBJECT_MR, UVERBS_METHOD_ADVISE_MR, uverbs_mr_advise,
		.required = GENMASK(ADVISE_ATTR(SGE_LIST), 0),
		.kinds = {
			[ADVISE_ATTR(PD_HANDLE)]	= UVERBS_HANDLE_OF(PD),
			[ADVISE_ATTR(ADVICE)]		= UVERBS_NUMBER,
			[ADVISE_ATTR(FLAGS)]		= UVERBS_NUMBER,
			[ADVISE_ATTR(SGE_LIST)]		= UVERBS_INPUT,
		},
	},
	{}
};
