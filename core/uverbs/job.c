// SPDX-License-Identifier: GPL-2.0
/* The methods of jobs and job keys. */

#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "export.h"
#include "ioctl.h"
#include "verbs/job.h"

/* In the first user namespace: an id is the whole device's, and a table aims its packets. */
static int check_privilege(const char *what)
{
	return capable(CAP_NET_RAW) ? 0 : keel_refuse(-EPERM, "%s needs CAP_NET_RAW", what);
}

static struct keel_job_handle *handle_of(const struct uverbs_request *request)
{
	return request->attr[KEEL_JOB_ATTR_HANDLE].object;
}

static void *uverbs_create_job(struct uverbs_request *request, struct keel_udata *udata, void *attr)
{
	return keel_job_create(request->file->ctx, attr, udata);
}

static int uverbs_job_alloc(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = request->attr;
	struct keel_job_attr wanted = {
		.id		= attr[KEEL_JOB_ATTR_ID].number,
		.max_addresses	= attr[KEEL_JOB_ATTR_MAX_ADDR_ENTRIES].number,
		.sgid_index	= attr[KEEL_JOB_ATTR_SGID_INDEX].number,
		.has_secret	= attr[UVERBS_ADDITION].origin,
	};
	int err;

	err = check_privilege("allocating a job") ?:
	      uverbs_check_port(attr[KEEL_JOB_ATTR_PORT_NUM].number ?: KEEL_PORT_NUMBER) ?:
	      uverbs_attr_fetch(&attr[UVERBS_ADDITION], wanted.secret, sizeof(wanted.secret)) ?:
	      uverbs_request_create(request, uverbs_create_job, &wanted);
	memzero_explicit(wanted.secret, sizeof(wanted.secret));
	return err;
}

static int uverbs_job_query(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = request->attr;
	int err = uverbs_request_enter(request);
	u32 id, size, port = KEEL_PORT_NUMBER;
	u8 sgid_index;

	if (err)
		return err;
	id = handle_of(request)->job->attr.id;
	size = handle_of(request)->job->attr.max_addresses;
	sgid_index = handle_of(request)->job->attr.sgid_index;
	uverbs_request_leave(request);

	return uverbs_attr_deliver(&attr[KEEL_JOB_ATTR_ID], &id, sizeof(id)) ?:
	       uverbs_attr_deliver(&attr[KEEL_JOB_ATTR_MAX_ADDR_ENTRIES], &size, sizeof(size)) ?:
	       uverbs_attr_deliver(&attr[KEEL_JOB_ATTR_PORT_NUM], &port, sizeof(port)) ?:
	       uverbs_attr_deliver(&attr[KEEL_JOB_ATTR_SGID_INDEX], &sgid_index, sizeof(u8));
}

static int insert_one(struct keel_job_handle *handle, u32 index,
		      const struct keel_uverbs_ah_attr_ex *peer)
{
	struct keel_destination dest;

	if (READ_ONCE(handle->obj.dev->leaving))
		return keel_refuse(-EIO, "%s is being removed", handle->obj.dev->name);
	if (fatal_signal_pending(current))
		return -EINTR;
	return uverbs_decode_ah_attr(&peer->ah_attr, &dest) ?:
	       keel_job_insert(handle, index, &dest, peer->remote_qpn);
}

/* Stops at the first that fails. Those before it stay, and *@done counts them. */
static int insert(struct uverbs_request *request, const struct keel_uverbs_ah_attr_ex *peers,
		  u32 count, u32 *done)
{
	u32 index = request->attr[KEEL_JOB_ATTR_INDEX].number;
	int err = check_privilege("changing a job's table") ?: uverbs_request_enter(request);

	if (err)
		return err;
	err = keel_job_check_range(handle_of(request)->job, index, count);
	while (!err && *done < count) {
		err = insert_one(handle_of(request), index + *done, &peers[*done]);
		*done += !err;
		cond_resched();
	}
	uverbs_request_leave(request);
	return err;
}

static int uverbs_addr_insert(struct uverbs_request *request)
{
	struct keel_uverbs_ah_attr_ex peer;
	u32 done = 0;

	return uverbs_attr_fetch(&request->attr[KEEL_JOB_ATTR_AH_ATTR_EX], &peer, sizeof(peer)) ?:
	       insert(request, &peer, 1, &done);
}

static int uverbs_addr_insert_many(struct uverbs_request *request)
{
	const struct uverbs_attr *list = &request->attr[KEEL_JOB_ATTR_AH_ATTR_EX];
	struct keel_uverbs_ah_attr_ex *peers;
	size_t size = list->buffer.length;
	u32 done = 0;
	int err;

	if (!size || size % sizeof(*peers))
		return keel_refuse(-EINVAL, "%zu bytes are not a list of addresses of %zu", size,
				   sizeof(*peers));
	peers = kvmalloc(size, GFP_KERNEL_ACCOUNT);
	if (!peers)
		return keel_refuse(-ENOMEM, "no memory for %zu bytes of addresses", size);
	err = uverbs_attr_fetch(list, peers, size) ?:
	      insert(request, peers, size / sizeof(*peers), &done);
	kvfree(peers);
	return uverbs_attr_deliver(&request->attr[KEEL_JOB_ATTR_INSERTED], &done, sizeof(done)) ?:
	       err;
}

static int uverbs_addr_remove(struct uverbs_request *request)
{
	int err = check_privilege("changing a job's table") ?: uverbs_request_enter(request);

	if (err)
		return err;
	err = keel_job_remove(handle_of(request)->job, request->attr[KEEL_JOB_ATTR_INDEX].number);
	uverbs_request_leave(request);
	return err;
}

static int deliver_address(const struct uverbs_attr *attr, const struct keel_job_address *address)
{
	const struct keel_destination *dest = &address->dest;
	struct keel_uverbs_ah_attr_ex out = {
		.ah_attr = {
			.grh.flow_label		= dest->flow_label,
			.grh.sgid_index		= dest->sgid_index,
			.grh.hop_limit		= dest->hop_limit,
			.grh.traffic_class	= dest->traffic_class,
			.sl			= dest->service_level,
			.is_global		= true,
			.port_num		= KEEL_PORT_NUMBER,
		},
		.remote_qpn = address->qpn,
	};

	memcpy(out.ah_attr.grh.dgid, &dest->dgid, sizeof(dest->dgid));
	return uverbs_attr_deliver(attr, &out, sizeof(out));
}

static int uverbs_addr_query(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = request->attr;
	int err = uverbs_request_enter(request);
	struct keel_job_address address;

	if (err)
		return err;
	err = keel_job_look_up(handle_of(request)->job, attr[KEEL_JOB_ATTR_INDEX].number, &address);
	uverbs_request_leave(request);
	return err ?: deliver_address(&attr[KEEL_JOB_ATTR_AH_ATTR_EX], &address);
}

static int uverbs_job_export(struct uverbs_request *request)
{
	u32 flags = request->attr[UVERBS_ADDITION].number;
	struct uverbs_fd fd = {};
	int err;

	if (flags & ~(KEEL_UVERBS_EXPORT_DETACHED | KEEL_UVERBS_EXPORT_HERITABLE))
		return keel_refuse(-EINVAL, "the export flags %#x are not all known", flags);
	err = uverbs_request_enter(request);
	if (err)
		return err;
	err = keel_job_check_live(handle_of(request)->job) ?:
	      uverbs_export(request->file, handle_of(request)->job, flags, &fd);
	uverbs_request_leave(request);
	if (!err)
		err = put_user(fd.number, &request->attr[KEEL_JOB_ATTR_FD].origin->data_s64);
	uverbs_fd_finish(&fd, err);
	return err;
}

static void *uverbs_create_import(struct uverbs_request *request, struct keel_udata *udata,
				  void *flags)
{
	int err = keel_check_has_jobs(request->file->udev->dev);

	if (err)
		return ERR_PTR(err);
	return uverbs_import(request->file, request->attr[KEEL_JOB_ATTR_FD].number, *(u32 *)flags);
}

static int uverbs_job_import(struct uverbs_request *request)
{
	u32 flags = request->attr[UVERBS_ADDITION].number;

	if (flags & ~KEEL_UVERBS_IMPORT_INHERITED)
		return keel_refuse(-EINVAL, "the import flags %#x are not all known", flags);
	return uverbs_request_create(request, uverbs_create_import, &flags);
}

static int uverbs_job_revoke(struct uverbs_request *request)
{
	int err = check_privilege("revoking a job") ?: uverbs_request_enter(request);

	if (err)
		return err;
	keel_job_revoke(handle_of(request)->job);
	uverbs_request_leave(request);
	return 0;
}

static void *uverbs_create_jkey(struct uverbs_request *request, struct keel_udata *udata,
				void *value)
{
	const struct uverbs_attr *attr = request->attr;
	struct keel_jkey *jkey = keel_jkey_create(attr[KEEL_JKEY_ATTR_PD_HANDLE].object,
						  attr[KEEL_JKEY_ATTR_JOB_HANDLE].object, udata);

	if (!IS_ERR(jkey))
		*(u32 *)value = jkey->value;
	return jkey;
}

static int uverbs_jkey_create(struct uverbs_request *request)
{
	u32 value;

	return uverbs_request_create(request, uverbs_create_jkey, &value) ?:
	       uverbs_attr_deliver(&request->attr[KEEL_JKEY_ATTR_JKEY], &value, sizeof(value));
}

const struct uverbs_method uverbs_job_methods[] = {
	{
		KEEL_UVERBS_OBJECT_JOB, KEEL_METHOD_JOB_ALLOC, uverbs_job_alloc,
		.required = GENMASK(KEEL_JOB_ATTR_MAX_ADDR_ENTRIES, 0),
		.kinds = {
			[KEEL_JOB_ATTR_HANDLE]			= UVERBS_NEW_HANDLE,
			[KEEL_JOB_ATTR_ID]			= UVERBS_U32,
			[KEEL_JOB_ATTR_MAX_ADDR_ENTRIES]	= UVERBS_U32,
			[KEEL_JOB_ATTR_PORT_NUM]		= UVERBS_U32,
			[KEEL_JOB_ATTR_SGID_INDEX]		= UVERBS_U8,
			[UVERBS_ADDITION]			= UVERBS_INPUT,	/* the secret */
			[UVERBS_PROVIDER_IN]			= UVERBS_INPUT,
			[UVERBS_PROVIDER_OUT]			= UVERBS_OUTPUT,
		},
	}, {
		KEEL_UVERBS_OBJECT_JOB, KEEL_METHOD_JOB_DEALLOC, uverbs_request_destroy,
		.required = BIT(KEEL_JOB_ATTR_HANDLE),
		.kinds = { [KEEL_JOB_ATTR_HANDLE] = UVERBS_HANDLE_OF(JOB) },
	}, {
		KEEL_UVERBS_OBJECT_JOB, KEEL_METHOD_JOB_QUERY, uverbs_job_query,
		.required = BIT(KEEL_JOB_ATTR_HANDLE),
		.kinds = {
			[KEEL_JOB_ATTR_HANDLE]				= UVERBS_HANDLE_OF(JOB),
			[KEEL_JOB_ATTR_ID ... KEEL_JOB_ATTR_SGID_INDEX]	= UVERBS_OUTPUT,
		},
	}, {
		KEEL_UVERBS_OBJECT_JOB, KEEL_METHOD_JOB_ADDR_INSERT, uverbs_addr_insert,
		.required = GENMASK(KEEL_JOB_ATTR_AH_ATTR_EX, 0),
		.kinds = {
			[KEEL_JOB_ATTR_HANDLE]		= UVERBS_HANDLE_OF(JOB),
			[KEEL_JOB_ATTR_INDEX]		= UVERBS_U32,
			[KEEL_JOB_ATTR_AH_ATTR_EX]	= UVERBS_INPUT,
		},
	}, {
		KEEL_UVERBS_OBJECT_JOB, KEEL_METHOD_JOB_ADDR_INSERT_MANY, uverbs_addr_insert_many,
		.required = GENMASK(KEEL_JOB_ATTR_AH_ATTR_EX, 0),
		.kinds = {
			[KEEL_JOB_ATTR_HANDLE]		= UVERBS_HANDLE_OF(JOB),
			[KEEL_JOB_ATTR_INDEX]		= UVERBS_U32,
			[KEEL_JOB_ATTR_AH_ATTR_EX]	= UVERBS_INPUT,
			[KEEL_JOB_ATTR_INSERTED]	= UVERBS_OUTPUT,
		},
	}, {
		KEEL_UVERBS_OBJECT_JOB, KEEL_METHOD_JOB_ADDR_REMOVE, uverbs_addr_remove,
		.required = GENMASK(KEEL_JOB_ATTR_INDEX, 0),
		.kinds = {
			[KEEL_JOB_ATTR_HANDLE]		= UVERBS_HANDLE_OF(JOB),
			[KEEL_JOB_ATTR_INDEX]		= UVERBS_U32,
		},
	}, {
		KEEL_UVERBS_OBJECT_JOB, KEEL_METHOD_JOB_ADDR_QUERY, uverbs_addr_query,
		.required = GENMASK(KEEL_JOB_ATTR_AH_ATTR_EX, 0),
		.kinds = {
			[KEEL_JOB_ATTR_HANDLE]		= UVERBS_HANDLE_OF(JOB),
			[KEEL_JOB_ATTR_INDEX]		= UVERBS_U32,
			[KEEL_JOB_ATTR_AH_ATTR_EX]	= UVERBS_OUTPUT,
		},
	}, {
		KEEL_UVERBS_OBJECT_JOB, KEEL_METHOD_JOB_EXPORT, uverbs_job_export,
		.required = GENMASK(KEEL_JOB_ATTR_FD, 0),
		.kinds = {
			[KEEL_JOB_ATTR_HANDLE]		= UVERBS_HANDLE_OF(JOB),
			[KEEL_JOB_ATTR_FD]		= UVERBS_NEW_FD,
			[UVERBS_ADDITION]		= UVERBS_U32,	/* the flags */
		},
	}, {
		KEEL_UVERBS_OBJECT_JOB, KEEL_METHOD_JOB_IMPORT, uverbs_job_import,
		.required = GENMASK(KEEL_JOB_ATTR_FD, 0),
		.kinds = {
			[KEEL_JOB_ATTR_HANDLE]		= UVERBS_NEW_HANDLE,
			[KEEL_JOB_ATTR_FD]		= UVERBS_FD,
			[UVERBS_ADDITION]		= UVERBS_U32,	/* the flags */
		},
	}, {
		KEEL_UVERBS_OBJECT_JOB, KEEL_METHOD_JOB_REVOKE, uverbs_job_revoke,
		.required = BIT(KEEL_JOB_ATTR_HANDLE),
		.kinds = { [KEEL_JOB_ATTR_HANDLE] = UVERBS_HANDLE_OF(JOB) },
	}, {
		KEEL_UVERBS_OBJECT_JKEY, KEEL_METHOD_JKEY_CREATE, uverbs_jkey_create,
		.required = GENMASK(KEEL_JKEY_ATTR_JKEY, 0),
		.kinds = {
			[KEEL_JKEY_ATTR_HANDLE]		= UVERBS_NEW_HANDLE,
			[KEEL_JKEY_ATTR_JOB_HANDLE]	= UVERBS_HANDLE_OF(JOB),
			[KEEL_JKEY_ATTR_PD_HANDLE]	= UVERBS_HANDLE_OF(PD),
			[KEEL_JKEY_ATTR_JKEY]		= UVERBS_OUTPUT,
			[UVERBS_PROVIDER_IN]		= UVERBS_INPUT,
			[UVERBS_PROVIDER_OUT]		= UVERBS_OUTPUT,
		},
	}, {
		KEEL_UVERBS_OBJECT_JKEY, KEEL_METHOD_JKEY_DESTROY, uverbs_request_destroy,
		.required = BIT(KEEL_JKEY_ATTR_HANDLE),
		.kinds = { [KEEL_JKEY_ATTR_HANDLE] = UVERBS_HANDLE_OF(JKEY) },
	},
	{}
};
