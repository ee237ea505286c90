/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_RU_JOB_H
#define _KEEL_RU_JOB_H

#include <linux/siphash.h>

#include "roce/base/device.h"

struct ru_job {
	struct keel_job base;
	siphash_key_t secret;

	struct mutex qps_lock;		/* changes to qps, against revocation */
	struct xarray qps;		/* by number; read under RCU */
	u32 next_qpn;
};

extern const struct keel_uverbs_qp_semantics ru_semantics;

static inline struct ru_job *to_ru_job(const struct keel_job *job)
{
	return container_of(job, struct ru_job, base);
}

/* A packet for @job is refused. */
static inline void ru_job_drop(struct ru_job *job, enum roce_counter cause)
{
	roce_count(to_roce_device(job->base.dev), cause);
	atomic64_inc(&job->base.drops);
}

int ru_create_job(struct keel_job *job, struct keel_udata *udata);
void ru_revoke_job(struct keel_job *job);
void ru_destroy_job(struct keel_job *job);
int ru_create_jkey(struct keel_jkey *jkey, struct keel_udata *udata);

#endif
