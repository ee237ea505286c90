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
	      uverbs_subscribe(request->file, attr[QP_ATTR(USER_HANDLE)].number, -1, &callbacks);
	if (err)
		return ERR_PTR(err);

	qp = keel_qp_create_user(attr[QP_ATTR(PD_HANDLE)].object, &new->config, &callbacks, udata);
	if (IS_ERR(qp))
		uverbs_unsubscribe(&callbacks);
	else
		new->config = qp->config;
	return qp;
}

/* The other types are left to the write command, which libibverbs then tries. */
static int decline_qp(const struct uverbs_attr *attr)
{
	for (int id = KEEL_QP_ATTR_SRC_ID; id <= KEEL_QP_ATTR_ATTR; id++) {
		if (attr[id].origin)
			return keel_refuse(-EOPNOTSUPP, "only an RU QP has attribute %d", id);
	}
	return -EPROTONOSUPPORT;
}

static int uverbs_qp_create(struct uverbs_request *request)
{
	static const u8 required[] = {
		QP_ATTR(HANDLE), QP_ATTR(PD_HANDLE), QP_ATTR(SEND_CQ_HANDLE),
		QP_ATTR(RECV_CQ_HANDLE), QP_ATTR(CAP), QP_ATTR(RESP_CAP), QP_ATTR(RESP_QP_NUM),
	};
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

	if (attr[QP_ATTR(TYPE)].number != KEEL_QP_RU)
		return decline_qp(attr);
	for (size_t i = 0; i < ARRAY_SIZE(required); i++) {
		if (!attr[required[i]].origin)
			return keel_refuse(-EINVAL, "attribute %d is missing", required[i]);
	}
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
		UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE, uverbs_qp_create,
		.kinds = {
			[QP_ATTR(HANDLE)]		= UVERBS_NEW_HANDLE,
			[QP_ATTR(PD_HANDLE)]		= UVERBS_HANDLE_OF(PD),
			[QP_ATTR(SRQ_HANDLE)]		= UVERBS_HANDLE_OF(SRQ),
			[QP_ATTR(SEND_CQ_HANDLE)]	= UVERBS_HANDLE_OF(CQ),
			[QP_ATTR(RECV_CQ_HANDLE)]	= UVERBS_HANDLE_OF(CQ),
			[QP_ATTR(USER_HANDLE)]		= UVERBS_NUMBER,
			[QP_ATTR(CAP)]			= UVERBS_INPUT,
			[QP_ATTR(TYPE)]			= UVERBS_NUMBER,
			[QP_ATTR(FLAGS)]		= UVERBS_NUMBER,
			[QP_ATTR(SOURCE_QPN)]		= UVERBS_U32,
			[QP_ATTR(EVENT_FD)]		= UVERBS_FD,	/* always the context's */
			[QP_ATTR(RESP_CAP)]		= UVERBS_OUTPUT,
			[QP_ATTR(RESP_QP_NUM)]		= UVERBS_OUTPUT,
			[KEEL_QP_ATTR_SRC_ID]		= UVERBS_U32,
			[KEEL_QP_ATTR_SEMANTICS]	= UVERBS_INPUT,
			[KEEL_QP_ATTR_JOB_KEY]		= UVERBS_HANDLE_OF(JKEY),
			[KEEL_QP_ATTR_ATTR]		= UVERBS_INPUT,
			[UVERBS_PROVIDER_IN]		= UVERBS_INPUT,
			[UVERBS_PROVIDER_OUT]		= UVERBS_OUTPUT,
		},
	}, {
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
