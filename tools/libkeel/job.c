// SPDX-License-Identifier: MIT
/* Jobs, their tables, their keys and their memory. */

#include <limits.h>

#include "command.h"

/* Addresses in one ioctl. They are converted on the stack. */
#define BATCH 256U

static void begin(struct method *method, const struct keel_job *job, uint16_t id)
{
	*method = (struct method){ .object = KEEL_UVERBS_OBJECT_JOB, .id = id };
	add_object(method, KEEL_JOB_ATTR_HANDLE, job->handle);
}

struct keel_job *keel_alloc_job(struct ibv_context *context, const struct keel_job_attr *attr,
				void *user_context)
{
	struct method method = { .object = KEEL_UVERBS_OBJECT_JOB, .id = KEEL_METHOD_JOB_ALLOC };
	const __u64 *handle = add_object(&method, KEEL_JOB_ATTR_HANDLE, 0);
	struct keel_job *job = malloc(sizeof(*job));
	int err;

	if (!job || (attr->comp_mask & ~KEEL_JOB_MASK_SECRET))
		return discard(job, job ? EOPNOTSUPP : ENOMEM);
	add_u32(&method, KEEL_JOB_ATTR_ID, attr->id);
	add_u32(&method, KEEL_JOB_ATTR_MAX_ADDR_ENTRIES, attr->max_addr_entries);
	add_u32(&method, KEEL_JOB_ATTR_PORT_NUM, attr->port_num);
	add_input(&method, KEEL_JOB_ATTR_SGID_INDEX, &attr->sgid_index, sizeof(attr->sgid_index));
	if (attr->comp_mask & KEEL_JOB_MASK_SECRET)
		add_input(&method, KEEL_JOB_ATTR_SECRET, attr->secret, sizeof(attr->secret));
	err = keel__call(context, &method);
	if (err)
		return discard(job, err);
	*job = (struct keel_job){ context, user_context, *handle };
	return job;
}

/* When the device has gone, so has the kernel's object. */
static int release(void *object, int err)
{
	if (err && err != EIO)
		return err;
	free(object);
	return 0;
}

int keel_dealloc_job(struct keel_job *job)
{
	return release(job, keel__call_on(job->context, KEEL_UVERBS_OBJECT_JOB,
					  KEEL_METHOD_JOB_DEALLOC, job->handle));
}

int keel_revoke_job(struct keel_job *job)
{
	return keel__call_on(job->context, KEEL_UVERBS_OBJECT_JOB, KEEL_METHOD_JOB_REVOKE,
			     job->handle);
}

int keel_query_job(struct keel_job *job, struct keel_job_attr *attr)
{
	struct method method;

	begin(&method, job, KEEL_METHOD_JOB_QUERY);
	attr->comp_mask = 0;
	add_output(&method, KEEL_JOB_ATTR_ID, &attr->id, sizeof(uint32_t));
	add_output(&method, KEEL_JOB_ATTR_MAX_ADDR_ENTRIES, &attr->max_addr_entries,
		   sizeof(uint32_t));
	add_output(&method, KEEL_JOB_ATTR_PORT_NUM, &attr->port_num, sizeof(uint32_t));
	add_output(&method, KEEL_JOB_ATTR_SGID_INDEX, &attr->sgid_index, sizeof(uint8_t));
	return keel__call(job->context, &method);
}

static int export_job(struct keel_job *job, int *fd, uint32_t flags)
{
	struct method method;
	const __u64 *new_fd;
	int err;

	begin(&method, job, KEEL_METHOD_JOB_EXPORT);
	new_fd = add_object(&method, KEEL_JOB_ATTR_FD, 0);
	if (flags)
		add_u32(&method, KEEL_JOB_ATTR_EXPORT_FLAGS, flags);
	err = keel__call(job->context, &method);
	if (!err)
		*fd = *new_fd;
	return err;
}

int keel_export_job(struct keel_job *job, int *fd)
{
	return export_job(job, fd, 0);
}

int keel_export_job_detached(struct keel_job *job, int *fd)
{
	return export_job(job, fd, KEEL_UVERBS_EXPORT_DETACHED);
}

int keel_export_job_heritable(struct keel_job *job, int *fd)
{
	return export_job(job, fd, KEEL_UVERBS_EXPORT_DETACHED | KEEL_UVERBS_EXPORT_HERITABLE);
}

static int import_job(struct ibv_context *context, int fd, uint32_t flags, struct keel_job **job)
{
	struct method method = { .object = KEEL_UVERBS_OBJECT_JOB, .id = KEEL_METHOD_JOB_IMPORT };
	const __u64 *handle = add_object(&method, KEEL_JOB_ATTR_HANDLE, 0);
	struct keel_job *new = malloc(sizeof(*new));
	int err;

	add_object(&method, KEEL_JOB_ATTR_FD, fd);
	if (flags)
		add_u32(&method, KEEL_JOB_ATTR_IMPORT_FLAGS, flags);
	err = new ? keel__call(context, &method) : ENOMEM;
	if (err) {
		free(new);
		return err;
	}
	*new = (struct keel_job){ .context = context, .handle = *handle };
	*job = new;
	return 0;
}

int keel_import_job(struct ibv_context *context, int fd, struct keel_job **job)
{
	return import_job(context, fd, 0, job);
}

int keel_inherit_job(struct ibv_context *context, int fd, struct keel_job **job)
{
	return import_job(context, fd, KEEL_UVERBS_IMPORT_INHERITED, job);
}

static struct keel_uverbs_ah_attr_ex encode_address(const struct keel_ah_attr_ex *attr)
{
	const struct ibv_ah_attr *ah = &attr->ah_attr;
	struct keel_uverbs_ah_attr_ex out = {
		.ah_attr = {
			.grh.flow_label		= ah->grh.flow_label,
			.grh.sgid_index		= ah->grh.sgid_index,
			.grh.hop_limit		= ah->grh.hop_limit,
			.grh.traffic_class	= ah->grh.traffic_class,
			.sl			= ah->sl,
			.is_global		= ah->is_global,
			.port_num		= ah->port_num,
		},
		.remote_qpn = attr->remote_qpn,
	};

	memcpy(out.ah_attr.grh.dgid, &ah->grh.dgid, sizeof(ah->grh.dgid));
	return out;
}

int keel_insert_addr(struct keel_job *job, const struct keel_ah_attr_ex *attr, unsigned int index)
{
	const struct keel_uverbs_ah_attr_ex in = encode_address(attr);
	struct method method;

	begin(&method, job, KEEL_METHOD_JOB_ADDR_INSERT);
	add_u32(&method, KEEL_JOB_ATTR_INDEX, index);
	add_input(&method, KEEL_JOB_ATTR_AH_ATTR_EX, &in, sizeof(in));
	return keel__call(job->context, &method);
}

int keel_insert_addrs(struct keel_job *job, const struct keel_ah_attr_ex *attrs,
		      unsigned int index, unsigned int count, unsigned int *inserted)
{
	struct keel_uverbs_ah_attr_ex in[BATCH];
	int err = count > UINT_MAX - index ? EINVAL : 0;
	unsigned int done = 0;

	while (!err && done < count) {
		unsigned int size = count - done < BATCH ? count - done : BATCH;
		struct method method;
		uint32_t more = 0;

		for (unsigned int i = 0; i < size; i++)
			in[i] = encode_address(&attrs[done + i]);
		begin(&method, job, KEEL_METHOD_JOB_ADDR_INSERT_MANY);
		add_u32(&method, KEEL_JOB_ATTR_INDEX, index + done);
		add_input(&method, KEEL_JOB_ATTR_AH_ATTR_EX, in, size * sizeof(*in));
		add_output(&method, KEEL_JOB_ATTR_INSERTED, &more, sizeof(more));
		err = keel__call(job->context, &method);
		done += more;
	}
	if (inserted)
		*inserted = done;
	return err;
}

int keel_remove_addr(struct keel_job *job, unsigned int index)
{
	struct method method;

	begin(&method, job, KEEL_METHOD_JOB_ADDR_REMOVE);
	add_u32(&method, KEEL_JOB_ATTR_INDEX, index);
	return keel__call(job->context, &method);
}

int keel_query_addr(struct keel_job *job, unsigned int index, struct keel_ah_attr_ex *attr)
{
	struct keel_uverbs_ah_attr_ex out;
	struct method method;
	int err;

	begin(&method, job, KEEL_METHOD_JOB_ADDR_QUERY);
	add_u32(&method, KEEL_JOB_ATTR_INDEX, index);
	add_output(&method, KEEL_JOB_ATTR_AH_ATTR_EX, &out, sizeof(out));
	err = keel__call(job->context, &method);
	if (err)
		return err;

	*attr = (struct keel_ah_attr_ex){
		.ah_attr = {
			.grh.flow_label		= out.ah_attr.grh.flow_label,
			.grh.sgid_index		= out.ah_attr.grh.sgid_index,
			.grh.hop_limit		= out.ah_attr.grh.hop_limit,
			.grh.traffic_class	= out.ah_attr.grh.traffic_class,
			.sl			= out.ah_attr.sl,
			.is_global		= out.ah_attr.is_global,
			.port_num		= out.ah_attr.port_num,
		},
		.remote_qpn = out.remote_qpn,
	};
	memcpy(&attr->ah_attr.grh.dgid, out.ah_attr.grh.dgid, sizeof(out.ah_attr.grh.dgid));
	return 0;
}

/* A handle means something else, or nothing, in another context. */
struct keel_job_key *keel_create_jkey(struct ibv_pd *pd, struct keel_job *job)
{
	struct method method = { .object = KEEL_UVERBS_OBJECT_JKEY, .id = KEEL_METHOD_JKEY_CREATE };
	const __u64 *handle = add_object(&method, KEEL_JKEY_ATTR_HANDLE, 0);
	struct keel_job_key *key = malloc(sizeof(*key));
	int err;

	if (!key || pd->context != job->context)
		return discard(key, key ? EINVAL : ENOMEM);
	add_object(&method, KEEL_JKEY_ATTR_JOB_HANDLE, job->handle);
	add_object(&method, KEEL_JKEY_ATTR_PD_HANDLE, pd->handle);
	add_output(&method, KEEL_JKEY_ATTR_JKEY, &key->jkey, sizeof(key->jkey));
	err = keel__call(pd->context, &method);
	if (err)
		return discard(key, err);
	key->pd = pd;
	key->handle = *handle;
	return key;
}

int keel_destroy_jkey(struct keel_job_key *key)
{
	return release(key, keel__call_on(key->pd->context, KEEL_UVERBS_OBJECT_JKEY,
					  KEEL_METHOD_JKEY_DESTROY, key->handle));
}

struct keel_mr *keel_reg_mr(struct ibv_pd *pd, const struct keel_mr_init_attr *attr)
{
	struct method method = { .object = UVERBS_OBJECT_MR, .id = KEEL_METHOD_MR_REG };
	const __u64 *handle = add_object(&method, KEEL_MR_ATTR_HANDLE, 0);
	struct keel_mr *mr;
	int err;

	if (attr->comp_mask & ~KEEL_MR_MASK_IOVA)
		return discard(NULL, EOPNOTSUPP);
	if (!attr->job_key || attr->job_key->pd->context != pd->context)
		return discard(NULL, EINVAL);
	mr = malloc(sizeof(*mr));
	if (!mr)
		return NULL;
	*mr = (struct keel_mr){ .pd = pd, .addr = attr->addr, .length = attr->length };

	add_object(&method, KEEL_MR_ATTR_PD_HANDLE, pd->handle);
	add_object(&method, KEEL_MR_ATTR_JKEY_HANDLE, attr->job_key->handle);
	add_u64(&method, KEEL_MR_ATTR_ADDR, (uintptr_t)attr->addr);
	add_u64(&method, KEEL_MR_ATTR_IOVA,
		attr->comp_mask & KEEL_MR_MASK_IOVA ? attr->iova : (uintptr_t)attr->addr);
	add_u64(&method, KEEL_MR_ATTR_LENGTH, attr->length);
	add_u32(&method, KEEL_MR_ATTR_ACCESS_FLAGS, attr->access);
	add_output(&method, KEEL_MR_ATTR_RESP_LKEY, &mr->lkey, sizeof(mr->lkey));
	add_output(&method, KEEL_MR_ATTR_RESP_RKEY, &mr->rkey, sizeof(mr->rkey));
	err = keel__call(pd->context, &method);
	if (err)
		return discard(mr, err);
	mr->handle = *handle;
	return mr;
}

int keel_dereg_mr(struct keel_mr *mr)
{
	const struct ib_uverbs_dereg_mr in = { mr->handle };

	return release(mr, keel__command(mr->pd->context, IB_USER_VERBS_CMD_DEREG_MR, &in,
					 sizeof(in), NULL, 0));
}
