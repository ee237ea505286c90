// SPDX-License-Identifier: GPL-2.0

#include <rdma/rdma_user_rxe.h>

#include "ah.h"

/* Work requests name an address handle by its id. */
int roce_create_ah(struct keel_ah *base, struct keel_udata *udata)
{
	struct rxe_create_ah_resp *reply = keel_udata_reply(udata, sizeof(*reply));

	spin_lock_init(&container_of(base, struct roce_ah, base)->lock);
	if (!IS_ERR_OR_NULL(reply))
		reply->ah_num = base->obj.id;
	return PTR_ERR_OR_ZERO(reply);
}

/* The route goes by a copy in @hop, so the handle's lock is not held while a frame is sent. */
void roce_route_by_ah(struct roce_route *route, struct keel_next_hop *hop, struct roce_ah *ah)
{
	guard(spinlock)(&ah->lock);
	roce_route_along(route, &ah->base.path, &ah->hop, &ah->base.obj);
	*hop = ah->hop;
	route->hop = hop;
}
