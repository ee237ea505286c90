// SPDX-License-Identifier: MIT

#include <ctype.h>
#include <limits.h>

#include "job.h"
#include "provider.h"

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;
	int err = ENODEV;

	for (struct ibv_device **device = list; list && *device; device++) {
		if (strcmp(ibv_get_device_name(*device), name))
			continue;
		context = ibv_open_device(*device);
		err = errno;
	}
	if (list)
		ibv_free_device_list(list);
	if (!context)
		log_warning(CORE, "cannot open the job's device \"%s\": %s", name, strerror(err));
	return context;
}

static int inherit(struct job *job, const char *descriptor)
{
	const char *id = getenv("KEEL_JOB_ID");
	struct keel_job_attr attr;
	char *end;
	long fd = strtol(descriptor, &end, 10);
	int err;

	if (!isdigit((unsigned char)*descriptor) || *end || fd > INT_MAX)
		return refuse(CORE, FI_EINVAL, "KEEL_JOB_FD is \"%s\", which is not a descriptor",
			      descriptor);
	err = keel_inherit_job(job->context, fd, &job->handle);
	if (err == EBADF)
		return refuse(CORE, err, "not in a job: no ancestor of this user has one at %ld",
			      fd);
	if (err == EKEYREVOKED)
		return refuse(CORE, err, "%s", cause_text(CAUSE_REVOKED));
	err = err ?: keel_query_job(job->handle, &attr);
	if (err)
		return refuse(CORE, err, "cannot join the job: %s; see \"keelctl why\"",
			      strerror(err));
	if (id && strtoul(id, NULL, 10) != attr.id)
		return refuse(CORE, FI_EINVAL, "KEEL_JOB_ID is \"%s\", but KEEL_JOB_FD is job %u",
			      id, attr.id);
	job->id = attr.id;
	job->entries = attr.max_addr_entries;
	return 0;
}

static int make_key(struct job *job)
{
	job->pd = ibv_alloc_pd(job->context);
	job->key = job->pd ? keel_create_jkey(job->pd, job->handle) : NULL;
	return job->key ? 0 : refuse(CORE, errno, "cannot make a key for job %u: %m", job->id);
}

int job_join(struct job *job)
{
	const char *descriptor = getenv("KEEL_JOB_FD"), *device = getenv("KEEL_JOB_DEVICE");
	int err;

	if (!descriptor || !device)
		return refuse(CORE, FI_ENODATA,
			      "not in a job: %s is not set; use \"keelctl job run\"",
			      descriptor ? "KEEL_JOB_DEVICE" : "KEEL_JOB_FD");
	*job = (struct job){ .context = open_device(device) };
	if (!job->context)
		return -FI_ENODEV;
	err = inherit(job, descriptor) ?: make_key(job);
	if (err)
		job_leave(job);
	return err;
}

void job_leave(struct job *job)
{
	if (job->key)
		keel_destroy_jkey(job->key);
	if (job->pd)
		ibv_dealloc_pd(job->pd);
	if (job->handle)
		keel_dealloc_job(job->handle);
	ibv_close_device(job->context);
}

int job_name_of(const struct job *job, uint32_t index, uint32_t epoch, struct name *name)
{
	struct keel_ah_attr_ex entry;
	int err = keel_query_addr(job->handle, index, &entry);

	if (err)
		return -err;
	*name = (struct name){
		.qpn	= htole32(entry.remote_qpn),
		.job	= htole32(job->id),
		.index	= htole32(index),
		.epoch	= htole32(epoch),
	};
	memcpy(name->gid, entry.ah_attr.grh.dgid.raw, sizeof(name->gid));
	return 0;
}

/* The caller frees the result. Returns how many there are, or a negative errno. */
static ssize_t list_gids(struct ibv_context *context, struct ibv_gid_entry **gids)
{
	struct ibv_port_attr port;
	int err = ibv_query_port(context, 1, &port);

	*gids = err ? NULL : calloc(port.gid_tbl_len, sizeof(**gids));
	if (!*gids)
		return -(err ?: ENOMEM);
	return ibv_query_gid_table(context, *gids, port.gid_tbl_len, 0);
}

static bool is_among(const union ibv_gid *gid, const struct ibv_gid_entry *gids, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!memcmp(gid, &gids[i].gid, sizeof(*gid)))
			return true;
	}
	return false;
}

unsigned int job_count_own_entries(const struct job *job)
{
	struct ibv_gid_entry *gids;
	ssize_t count = list_gids(job->context, &gids);
	struct keel_ah_attr_ex entry;
	unsigned int own = 0;

	for (uint32_t index = 0; count > 0 && index < job->entries; index++)
		own += !keel_query_addr(job->handle, index, &entry) &&
		       is_among(&entry.ah_attr.grh.dgid, gids, count);
	free(gids);
	return own;
}

/*
 * Makes a QP with the number of the first entry of this host that has none, and leaves the entry's
 * index in @attr->src_id. The kernel gives a number to one QP only, so ranks need not agree first.
 */
struct keel_qp *job_take_entry(const struct job *job, struct keel_qp_init_attr *attr)
{
	struct ibv_gid_entry *gids;
	ssize_t count = list_gids(job->context, &gids);
	int err = count < 0 ? -count : 0;
	struct keel_qp *qp = NULL;
	unsigned int taken = 0;

	attr->comp_mask |= KEEL_QP_MASK_SOURCE_QPN;
	for (uint32_t index = 0; !qp && !err && index < job->entries; index++) {
		struct keel_ah_attr_ex entry;

		err = keel_query_addr(job->handle, index, &entry);
		if (!err && is_among(&entry.ah_attr.grh.dgid, gids, count)) {
			attr->src_id = index;
			attr->source_qpn = entry.remote_qpn;
			qp = keel_create_qp(job->context, attr);
			err = qp ? 0 : errno;
		}
		taken += err == EADDRINUSE;
		if (err == EADDRINUSE || err == ENOENT)
			err = 0;
	}
	free(gids);
	if (err)
		log_warning(EP_CTRL, "cannot make a QP in job %u: %s", job->id, strerror(err));
	else if (!qp)
		log_warning(EP_CTRL, "job %u has %u entries for this host, and none is free; %s",
			    job->id, taken, "give the host more slots in the peers file");
	errno = err ?: EADDRNOTAVAIL;
	return qp;
}

/* The region is bound to the job, so its key opens nothing for another. */
struct keel_mr *job_pin(const struct job *job, const void *buf, size_t len, unsigned int access)
{
	return keel_reg_mr(job->pd, &(struct keel_mr_init_attr){
		.access = access, .addr = (void *)buf, .length = len, .job_key = job->key,
	});
}

/* Why a QP of the job has stopped. */
enum cause job_diagnose(const struct job *job)
{
	struct keel_ah_attr_ex entry;
	int err = keel_query_addr(job->handle, 0, &entry);

	if (err == EKEYREVOKED)
		return CAUSE_REVOKED;
	return err == EIO ? CAUSE_DEVICE_GONE : CAUSE_QP_FAILED;
}
