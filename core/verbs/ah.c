// SPDX-License-Identifier: GPL-2.0

#include "verbs.h"

static void destroy_ah(struct keel_object *obj)
{
	struct keel_ah *ah = container_of(obj, struct keel_ah, obj);

	if (obj->dev->ops->destroy_ah)
		obj->dev->ops->destroy_ah(ah);
	keel_path_release(&ah->path);
}

struct keel_ah *keel_ah_create(struct keel_pd *pd, const struct keel_destination *dest,
			       struct keel_udata *udata)
{
	struct keel_device *dev = pd->obj.dev;
	struct keel_ah *ah = keel_object_alloc(&(struct keel_object_request){
		.type = KEEL_OBJECT_AH, .pd = pd, .destroy = destroy_ah,
	});
	int err;

	if (IS_ERR(ah))
		return ah;
	err = keel_path_resolve(&dev->port, pd->obj.ctx->net, dest, &ah->path) ?:
	      dev->ops->create_ah(ah, udata);
	if (err)
		keel_path_release(&ah->path);
	return keel_object_publish(&ah->obj, err);
}
EXPORT_SYMBOL_GPL(keel_ah_create);
