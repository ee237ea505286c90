// SPDX-License-Identifier: GPL-2.0
/* A job's share of the device. QP numbers and flow ids are its own, so none starves another. */

#include <linux/unaligned.h>
#include <keel/xarray.h>

#include "qp.h"

/* Nothing is ordered. */
const struct keel_uverbs_qp_semantics ru_semantics = {
	.comp_mask	= KEEL_UVERBS_SEMANTICS_ALL,
	.max_pdu	= RU_MAX_PAYLOAD,
	.usage_flags	= KEEL_UVERBS_USAGE_IMM_DATA_RQ,
	.imm_data_size	= 32,
};

int ru_create_job(struct keel_job *base, struct keel_udata *udata)
{
	struct ru_job *job = to_ru_job(base);

	job->secret.key[0] = get_unaligned_le64(base->attr.secret);
	job->secret.key[1] = get_unaligned_le64(base->attr.secret + sizeof(u64));
	mutex_init(&job->qps_lock);
	xa_init_flags(&job->qps, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	return 0;
}

void ru_revoke_job(struct keel_job *base)
{
	struct ru_job *job = to_ru_job(base);
	unsigned long qpn;
	struct ru_qp *qp;

	guard(mutex)(&job->qps_lock);
	xa_for_each(&job->qps, qpn, qp) {
		ru_qp_revoke(qp);
		cond_resched();
	}
}

/* A packet that still has the job finds no QP and no flow, whatever it makes of the secret. */
void ru_destroy_job(struct keel_job *base)
{
	struct ru_job *job = to_ru_job(base);

	keel_xa_finish(&job->qps);
	mutex_destroy(&job->qps_lock);
	memzero_explicit(&job->secret, sizeof(job->secret));
}

/* Work requests name a key by its id. It need not be hard to guess: each is checked for its PD. */
int ru_create_jkey(struct keel_jkey *jkey, struct keel_udata *udata)
{
	jkey->value = jkey->obj.id;
	return 0;
}
