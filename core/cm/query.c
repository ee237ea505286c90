// SPDX-License-Identifier: GPL-2.0
/* Describing ids: to their clients, to "rdma resource" and to "keelctl resolve". */

#include "base/netns.h"
#include "base/vlan.h"
#include "id.h"

/* As a client is to give it to a QP or an address handle. */
struct keel_destination cm_destination(const struct keel_cm_id *id)
{
	const struct keel_path *path = &id->resolution.path;
	struct keel_destination dest = path->dest;

	lockdep_assert_held(&id->lock);
	if (path->sgid)
		dest.service_level = keel_vlan_priority(path->sgid, dest.traffic_class);
	return dest;
}

static void describe(const struct keel_cm_id *id, struct keel_cm_info *info)
{
	const struct keel_path *path = &id->resolution.path;

	*info = (struct keel_cm_info){
		.local		= id->local,
		.peer		= id->peer,
		.has_local	= id->local.port,
		.has_peer	= !ipv6_addr_any(&id->peer.addr),
		.has_device	= id->device,
		.has_path	= id->device && id->state >= CM_ROUTED,
		.dest		= cm_destination(id),
		.mtu		= id->agreed.mtu,
		.ack_timeout	= id->agreed.ack_timeout,
	};
	if (id->device) {
		info->device_index = id->device->dev->index;
		info->device_guid = id->device->dev->attr.guid;
		info->sgid = path->sgid->addr;
	}
}

/**
 * keel_cm_query() - get an id's addresses and path
 * @id: the id
 * @info: the answer
 *
 * Return: 0, or -ENXIO if a process's id has lost its device. librdmacm queries an id when
 * it reads an event, which may be from before the removal, and counts on finding a device.
 */
int keel_cm_query(struct keel_cm_id *id, struct keel_cm_info *info)
{
	guard(cm_id)(id);
	if (id->state == CM_REMOVED)
		return cm_refuse_state(id, "be queried");
	if (id->device && id->device->transport->refresh)
		id->device->transport->refresh(id);
	describe(id, info);
	return 0;
}
EXPORT_SYMBOL_GPL(keel_cm_query);

/**
 * keel_cm_device() - the device on which to make an id's QP
 * @id: an id that has resolved its address, is bound to one, or came with a request
 *
 * Return: the device, which stays until the id is destroyed, or NULL if it has none.
 */
struct keel_device *keel_cm_device(struct keel_cm_id *id)
{
	guard(cm_id)(id);
	return id->device && id->state != CM_RESOLVING ? id->device->dev : NULL;
}
EXPORT_SYMBOL_GPL(keel_cm_device);

/* A listener that is on no device is on all that its namespace sees. */
static bool is_listed_on(const struct keel_cm_id *id, const struct keel_device *dev)
{
	if (!id->has_client)
		return false;
	if (id->device)
		return id->device->dev == dev;
	return id->state == CM_LISTENING && keel_netns_sees(id->domain.net, dev);
}

/* Finds the first of the device's ids whose index is *@index or above, and stores that. */
bool keel_cm_list_next(const struct keel_device *dev, unsigned long *index,
		       struct keel_cm_listing *listing)
{
	struct keel_cm_id *next;

	for (; (next = cm_id_get_next(index, false)); ++*index) {
		struct keel_cm_id *id __free(cm_id) = cm_id_lock_live(next);

		if (!id || !is_listed_on(id, dev))
			continue;
		describe(id, &listing->info);
		listing->owner = (struct keel_owner){ get_pid(id->owner.pid), id->owner.uid };
		strscpy(listing->kernel_name, id->kernel_name ?: "");
		listing->space = id->space;
		listing->qpn = id->agreed.qpn;
		listing->qp_type = id->qp_type;
		listing->state = cm_states[id->state].listed_as;
		return true;
	}
	return false;
}

void keel_cm_findings(struct keel_cm_id *id, struct keel_cm_findings *findings)
{
	const struct keel_resolution *resolution = &id->resolution;

	guard(cm_id)(id);
	*findings = (struct keel_cm_findings){
		.step		= resolution->step,
		.source		= id->tried.source,
		.device_index	= id->tried.device_index,
		.gid_index	= resolution->path.dest.sgid_index,
		.kind		= resolution->path.kind,
		.next_hop	= resolution->route.next_hop,
	};
	memcpy(findings->mac, resolution->path.dmac, ETH_ALEN);
}
