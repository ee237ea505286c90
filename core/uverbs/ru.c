// SPDX-License-Identifier: GPL-2.0
/* The methods that make RU QPs, which no write command can. */

#include "ioctl.h"
#include "verbs/job.h"

#define QP_ATTR(name) UVERBS_ATTR_CREATE_QP_##name

struct new_qp {
	struct keel_qp_config config;
	struct keel_uverbs_qp_semantics semantics;
	struct ib_uverbs_ex_modify_qp first;
};

static int uverbs_query_semantics(struct uverbs_request *request)
{
	u64 type = request->attr[KEEL_SEMANTICS_ATTR_QP_TYPE].number;
	struct keel_device *dev = request->file->udev->dev;
	struct keel_uverbs_qp_semantics semantics;
	int err;

	if (type != KEEL_QP_RU)
		return keel_refuse(-EOPNOTSUPP, "QP type %llu has no semantics to query", type);
	err = uverbs_request_enter(request);
	if (err)
		return err;
	err = keel_check_has_jobs(dev);
	if (!err)
		semantics = *dev->ops->ru_semantics;
	uverbs_request_leave(request);
	return err ?: uverbs_attr_deliver(&request->attr[KEEL_SEMANTICS_ATTR_RESP], &semantics,
					  sizeof(semantics));
}

static int configure(struct keel_device *dev, struct new_qp *new)
{
	const struct ib_uverbs_modify_qp *in = &new->first.base;
	const struct keel_qp_attr attr = {
		.state		= in->qp_state,
		.access		= in->qp_access_flags,
		.pkey_index	= in->pkey_index,
		.port		= in->port_num,
		.mtu		= in->path_mtu,
	};

	if (in->qp_handle)
		return keel_refuse(-EINVAL, "a new QP's attributes name the handle %u, not 0",
				   in->qp_handle);
	return keel_check_has_jobs(dev) ?: keel_ru_check_semantics(dev, &new->semantics) ?:
	       keel_ru_configure(dev, &new->config.ru, &attr, in->attr_mask);
}

static void *uverbs_create_ru_qp(struct uverbs_request *request, struct keel_udata *udata,
				 void *arg)
{
	const struct uverbs_attr *attr = request->attr;
	struct keel_callbacks callbacks;
	struct new_qp *new = arg;
	struct keel_qp *qp;
	int err;

	new->config.send_cq = attr[QP_ATTR(SEND_CQ_HANDLE)].object;
	new->config.recv_cq = attr[QP_ATTR(RECV_CQ_HANDLE)].object;
	new->config.srq = attr[QP_ATTR(SRQ_HANDLE)].object;
	new->config.ru.jkey = attr[KEEL_QP_ATTR_JOB_KEY].object;
	err = configure(request->file->udev->dev, new) ?:
	      uverbs_subscribe(request->file, attr[QP_ATTR(USER_HANDLE)].number, -1,
			       uverbs_attr_fd(&attr[QP_ATTR(EVENT_FD)]), &callbacks);
	if (err)
		return ERR_PTR(err);

	qp = keel_qp_create_user(attr[QP_ATTR(PD_HANDLE)].object, &new->config, &callbacks, udata);
	if (IS_ERR(qp))
		uverbs_unsubscribe(&callbacks);
	else
		new->config = qp->config;
	return qp;
}

/* UVERBS_METHOD_QP_CREATE for this type. Its row is in create.c. */
int uverbs_ru_create(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = request->attr;
	u64 flags = attr[QP_ATTR(FLAGS)].number;
	struct new_qp new = {
		.config.type		= KEEL_QP_RU,
		.config.signal_all	= flags & IB_UVERBS_QP_CREATE_SQ_SIG_ALL,
		.config.ru.has_qpn	= attr[QP_ATTR(SOURCE_QPN)].origin,
		.config.ru.qpn		= attr[QP_ATTR(SOURCE_QPN)].number,
		.config.ru.source_id	= attr[KEEL_QP_ATTR_SRC_ID].number,
	};
	struct ib_uverbs_qp_cap *cap = &new.config.cap;

	if (!attr[QP_ATTR(SEND_CQ_HANDLE)].origin || !attr[QP_ATTR(RECV_CQ_HANDLE)].origin)
		return keel_refuse(-EINVAL, "an RU QP needs a CQ for sends and one for receives");
	if (flags & ~IB_UVERBS_QP_CREATE_SQ_SIG_ALL)
		return keel_refuse(-EOPNOTSUPP, "the QP's flags %#llx are not supported", flags);

	return uverbs_attr_fetch(&attr[QP_ATTR(CAP)], cap, sizeof(*cap)) ?:
	       uverbs_attr_fetch(&attr[KEEL_QP_ATTR_SEMANTICS], &new.semantics,
				 sizeof(new.semantics)) ?:
	       uverbs_attr_fetch(&attr[KEEL_QP_ATTR_ATTR], &new.first, sizeof(new.first)) ?:
	       uverbs_request_create(request, uverbs_create_ru_qp, &new) ?:
	       uverbs_attr_deliver(&attr[QP_ATTR(RESP_CAP)], cap, sizeof(*cap)) ?:
	       uverbs_attr_deliver(&attr[QP_ATTR(RESP_QP_NUM)], &new.config.ru.qpn, sizeof(u32));
}

static int uverbs_refuse_attachment(struct uverbs_request *request)
{
	return keel_refuse(-EOPNOTSUPP, "a region can be bound to a job, but not to a QP");
}

static int uverbs_refuse_address_handle(struct uverbs_request *request)
{
	return keel_refuse(-EOPNOTSUPP, "an RU QP sends by table index, not by address handle");
}

const struct uverbs_method uverbs_ru_methods[] = {
	{
		UVERBS_OBJECT_DEVICE, KEEL_METHOD_DEVICE_QUERY_QP_SEMANTICS, uverbs_query_semantics,
		.required = GENMASK(KEEL_SEMANTICS_ATTR_RESP, 0),
		.kinds = {
			[KEEL_SEMANTICS_ATTR_QP_TYPE]	= UVERBS_NUMBER,
			[KEEL_SEMANTICS_ATTR_RESP]	= UVERBS_OUTPUT,
		},
	}, {
		UVERBS_OBJECT_QP, KEEL_METHOD_QP_ATTACH_MR, uverbs_refuse_attachment,
		.kinds = { UVERBS_HANDLE_OF(QP), UVERBS_HANDLE_OF(MR) },
	}, {
		UVERBS_OBJECT_QP, KEEL_METHOD_QP_DETACH_MR, uverbs_refuse_attachment,
		.kinds = { UVERBS_HANDLE_OF(QP), UVERBS_HANDLE_OF(MR) },
	}, {
		UVERBS_OBJECT_AH, KEEL_METHOD_AH_EX_CREATE, uverbs_refuse_address_handle,
		.kinds = {
			UVERBS_NEW_HANDLE, UVERBS_HANDLE_OF(PD), UVERBS_INPUT,
			[UVERBS_PROVIDER_IN] = UVERBS_INPUT, [UVERBS_PROVIDER_OUT] = UVERBS_OUTPUT,
		},
	},
	{}
};
