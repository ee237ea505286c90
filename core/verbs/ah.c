// SPDX-License-Identifier: GPL-2.0

#include "addr/path.h"
#include "base/gid.h"
#include "verbs.h"

static void keel_ah_release(struct keel_object *obj)
{
	struct keel_ah *ah = container_of(obj, struct keel_ah, obj);

	if (obj->dev->ops->destroy_ah)
		obj->dev->ops->destroy_ah(ah);
	keel_path_release(&ah->path);
}

static struct keel_ah *create_ah(struct keel_pd *pd, const struct keel_path *path,
				 struct keel_udata *udata)
{
	struct keel_ah *ah = keel_object_alloc(&(struct keel_object_request){
		.type = KEEL_OBJECT_AH, .pd = pd, .destroy = keel_ah_release,
	});
	int err;

	if (IS_ERR(ah))
		return ah;
	ah->path = *path;
	err = pd->obj.dev->ops->create_ah(ah, udata);
	if (!err)
		keel_gid_hold(path->sgid);
	return keel_object_publish(&ah->obj, err);
}

struct keel_ah *keel_ah_create_for(struct keel_pd *pd, const struct keel_path *path)
{
	return create_ah(pd, path, NULL);
}

struct keel_ah *keel_ah_create_user(struct keel_pd *pd, const struct keel_destination *dest,
				    struct keel_udata *udata)
{
	struct keel_path path;
	struct keel_ah *ah;
	int err = keel_path_resolve(&pd->obj.dev->port, pd->obj.ctx->net, dest, &path);

	if (err)
		return ERR_PTR(err);
	ah = create_ah(pd, &path, udata);
	keel_path_release(&path);
	return ah;
}

/**
 * keel_ah_create() - make an address handle for datagrams
 * @pd: the protection domain of the QPs that will use it
 * @dest: the peer, and the source GID
 *
 * Context: resolves the peer's MAC, and so may wait for a neighbour to answer.
 * Return: the handle, or an error pointer.
 */
struct keel_ah *keel_ah_create(struct keel_pd *pd, const struct keel_destination *dest)
{
	return keel_ah_create_user(pd, dest, NULL);
}
EXPORT_SYMBOL_GPL(keel_ah_create);
