/* SPDX-License-Identifier: GPL-2.0 */
/* Jobs, their tables and keys, and the rules of RU QPs. The caller checks the privilege. */
#ifndef _KEEL_VERBS_JOB_H
#define _KEEL_VERBS_JOB_H

#include "verbs.h"

static inline int keel_check_has_jobs(const struct keel_device *dev)
{
	return dev->ops->create_job ? 0 : keel_refuse(-EOPNOTSUPP, "%s has no jobs", dev->name);
}

static inline int keel_job_check_live(const struct keel_job *job)
{
	if (!READ_ONCE(job->revoked))
		return 0;
	return keel_refuse(-EKEYREVOKED, "job %u of %s has been revoked", job->attr.id,
			   job->dev->name);
}

struct keel_job_handle *keel_job_create(struct keel_context *ctx, const struct keel_job_attr *attr,
					struct keel_udata *udata);
struct keel_job_handle *keel_job_import(struct keel_context *ctx, struct keel_job *job);
void keel_job_revoke(struct keel_job *job);

/* A reference must be put before the device can go: inside a gate, or under keel_devices_lock. */
struct keel_job *keel_job_get_next(struct keel_device *dev, unsigned long *serial);
struct keel_job *keel_job_get_by_id(struct keel_device *dev, u32 id);
void keel_job_put(struct keel_job *job);

static inline struct keel_job *keel_job_get(struct keel_job *job)
{
	kref_get(&job->ref);
	return job;
}

int keel_job_check_range(const struct keel_job *job, u32 index, u32 count);
int keel_job_insert(struct keel_job_handle *handle, u32 index, const struct keel_destination *dest,
		    u32 qpn);
int keel_job_remove(struct keel_job *job, u32 index);
int keel_job_look_up(struct keel_job *job, u32 index, struct keel_job_address *copy);
void keel_job_clear(struct keel_job *job);

struct keel_jkey *keel_jkey_create(struct keel_pd *pd, struct keel_job_handle *handle,
				   struct keel_udata *udata);
/* For a QP or region of @pd. Both do nothing for NULL. */
int keel_jkey_use(struct keel_jkey *jkey, const struct keel_pd *pd);
void keel_jkey_unuse(struct keel_jkey *jkey);

int keel_ru_check_qpn(u32 qpn);
int keel_ru_check_config(const struct keel_device *dev, const struct keel_qp_config *config);
int keel_ru_check_transition(enum keel_qp_state from, enum keel_qp_state to, u32 mask);
int keel_ru_check_semantics(const struct keel_device *dev,
			    const struct keel_uverbs_qp_semantics *asked);
int keel_ru_configure(const struct keel_device *dev, struct keel_ru_config *config,
		      const struct keel_qp_attr *attr, u32 mask);
void keel_ru_first_attr(const struct keel_ru_config *config, struct keel_qp_attr *attr);

#endif
