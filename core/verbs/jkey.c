// SPDX-License-Identifier: GPL-2.0
/* Job keys. A key pins its PD, and the handle that it was made through. */

#include "job.h"

static void keel_jkey_release(struct keel_object *obj)
{
	struct keel_jkey *jkey = container_of(obj, struct keel_jkey, obj);

	atomic_dec(&jkey->job->keys);
	keel_object_unuse(&jkey->handle->obj);
}

struct keel_jkey *keel_jkey_create(struct keel_pd *pd, struct keel_job_handle *handle,
				   struct keel_udata *udata)
{
	struct keel_jkey *jkey = keel_object_alloc(&(struct keel_object_request){
		.type = KEEL_OBJECT_JKEY, .pd = pd, .destroy = keel_jkey_release,
	});
	int err;

	if (IS_ERR(jkey))
		return jkey;
	err = keel_job_check_live(handle->job) ?: keel_object_depend(&handle->obj);
	if (err)
		return keel_object_publish(&jkey->obj, err);

	jkey->handle = handle;
	jkey->job = handle->job;
	atomic_inc(&jkey->job->keys);
	err = pd->obj.dev->ops->create_jkey(jkey, udata);
	if (err)
		keel_jkey_release(&jkey->obj);
	return keel_object_publish(&jkey->obj, err);
}

int keel_jkey_use(struct keel_jkey *jkey, const struct keel_pd *pd)
{
	if (!jkey)
		return 0;
	if (jkey->obj.pd != pd)
		return keel_refuse(-EINVAL, "the job key is of PD %u, not of PD %u",
				   jkey->obj.pd->obj.id, pd->obj.id);
	return keel_job_check_live(jkey->job) ?: keel_object_depend(&jkey->obj);
}

void keel_jkey_unuse(struct keel_jkey *jkey)
{
	if (jkey)
		keel_object_unuse(&jkey->obj);
}
