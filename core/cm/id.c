// SPDX-License-Identifier: GPL-2.0
/* Ids: making, describing and freeing them. */

#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/sched/signal.h>
#include <keel/xarray.h>

#include "base/netns.h"
#include "base/quota.h"
#include "base/vlan.h"
#include "id.h"

/* Half a second, as programs are used to. */
#define DEFAULT_ACK_TIMEOUT 17

#define MAX_IDS SZ_1M

/* What an id is taken to cost in kernel memory, with its client's part and its connection. */
#define ID_COST SZ_4K

DEFINE_MUTEX(cm_lock);	/* see id.h */
DEFINE_XARRAY_FLAGS(cm_ids, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
struct workqueue_struct *cm_workqueue;
static struct keel_quota quota;

static void work(struct work_struct *item)
{
	struct keel_cm_id *id = container_of(item, struct keel_cm_id, work.work);

	guard(mutex)(&cm_lock);
	if (id->freed) {
		/* It may have been queued again while this run waited for the lock. */
		cancel_delayed_work(&id->work);
		kfree(id);
	} else if (id->state == CM_RESOLVING) {
		cm_resolving_tick(id);
	} else if (id->state == CM_LISTENING) {
		cm_update_listener(id);
	} else {
		cm_connection_tick(id);
	}
}

void cm_wake_at(struct keel_cm_id *id, unsigned long time)
{
	mod_delayed_work(cm_workqueue, &id->work, max((long)(time - jiffies), 0));
}

static void on_neighbour_change(struct keel_resolution *resolution)
{
	cm_wake_at(container_of(resolution, struct keel_cm_id, resolution), jiffies);
}

/* Takes the type, the client and the options from @model, whose owner hears of a refusal. */
static struct keel_cm_id *alloc_id(const struct keel_cm_id *model)
{
	struct keel_cm_id *id;
	static u32 next_index;

	if (keel_quota_take(&quota, &model->payer, "rdma_cm id", &model->owner))
		return NULL;
	id = kzalloc(sizeof(*id), GFP_KERNEL_ACCOUNT);
	if (!id || xa_alloc_cyclic(&cm_ids, &id->index, id, xa_limit_31b, &next_index,
				   GFP_KERNEL_ACCOUNT) < 0) {
		kfree(id);
		keel_quota_return(&quota, &model->payer);
		cm_refuse(model, -ENOMEM, "no memory for a new id");
		return NULL;
	}
	id->space = model->space;
	id->qp_type = model->qp_type;
	id->handler = model->handler;
	id->context = model->context;
	id->domain = model->domain;
	id->client_vrf = model->domain.vrf;
	id->kernel_name = model->kernel_name;
	id->owner = model->owner;
	id->payer = model->payer;
	id->one_family = model->one_family;
	id->own_traffic_class = model->own_traffic_class;
	id->own_ack_timeout = model->own_ack_timeout;
	id->terms.ack_timeout = model->terms.ack_timeout;
	id->resolution.path.dest.traffic_class = model->resolution.path.dest.traffic_class;

	get_net(id->domain.net);
	get_pid(id->owner.pid);
	id->tried.device_index = -1;
	id->resolution.route.asker = &id->owner;
	id->resolution.changed = on_neighbour_change;
	INIT_DELAYED_WORK(&id->work, work);
	return id;
}

/* For a request that has come to @listener. */
struct keel_cm_id *cm_id_spawn(struct keel_cm_id *listener)
{
	struct keel_cm_id *id = alloc_id(listener);

	if (id)
		id->passive = true;
	return id;
}

static struct keel_owner caller(void)
{
	return (struct keel_owner){ task_tgid(current), current_euid() };
}

struct keel_cm_id *keel_cm_create(const struct keel_cm_site *site, enum rdma_ucm_port_space space,
				  enum keel_qp_type qp_type, keel_cm_handler *handler,
				  void *context)
{
	const struct keel_cm_id model = {
		.space		= space,
		.qp_type	= qp_type,
		.handler	= handler,
		.context	= context,
		.domain		= { site->net, site->vrf },
		.kernel_name	= site->kernel_name,
		.owner		= site->kernel_name ? (struct keel_owner){} : caller(),
		.payer		= site->kernel_name ? KEEL_PAYER_KERNEL : keel_payer_of_caller(),
		.one_family	= site->net->ipv6.sysctl.bindv6only,
		.terms.ack_timeout = DEFAULT_ACK_TIMEOUT,
	};

	if (space != RDMA_PS_TCP && space != RDMA_PS_UDP && space != RDMA_PS_IB)
		return ERR_PTR(keel_refuse(-EOPNOTSUPP, "port space %#x is not TCP, UDP or IB",
					   space));
	if (qp_type < KEEL_QP_RC || qp_type > KEEL_QP_UD)
		return ERR_PTR(keel_refuse(-EOPNOTSUPP, "QP type %u is not RC, UC or UD", qp_type));

	guard(mutex)(&cm_lock);
	return alloc_id(&model) ?: ERR_PTR(-ENOMEM);
}

/* A request's id is its listener's until some process takes it over. */
void keel_cm_set_owner(struct keel_cm_id *id)
{
	guard(mutex)(&cm_lock);
	put_pid(id->owner.pid);
	id->owner = caller();
	get_pid(id->owner.pid);
}

static void drop_client(struct keel_cm_id *id)
{
	if (!id->handler)
		return;
	id->handler = NULL;
	cm_update_listener(id);
	cm_port_release(id);
	put_net(id->domain.net);
	id->domain.net = NULL;
	mem_cgroup_put(id->memcg);
}

/* The work item frees the memory, since it may be waiting for the lock right now. */
void cm_id_free(struct keel_cm_id *id)
{
	drop_client(id);
	cm_detach(id);
	xa_erase(&cm_ids, id->index);
	keel_quota_return(&quota, &id->payer);
	put_pid(id->owner.pid);
	id->freed = true;
	cm_wake_at(id, jiffies);
}

void keel_cm_destroy(struct keel_cm_id *id)
{
	guard(mutex)(&cm_lock);
	cm_advance(id, CM_CLOSE, NULL);
	drop_client(id);
	if (!cm_states[id->state].timeout_ms)
		cm_id_free(id);
}

int cm_notify(struct keel_cm_id *id, struct keel_cm_event *event)
{
	void **new_context = event->new_id ? &event->new_id->context : NULL;

	return id->handler ? id->handler(id->context, event, new_context) : 0;
}

int cm_refuse_state(struct keel_cm_id *id, const char *action)
{
	return keel_refuse(id->state == CM_REMOVED ? -ENODEV : -EINVAL, "id %u cannot %s: it is %s",
			   id->index, action, cm_states[id->state].name);
}

int keel_cm_set_option(struct keel_cm_id *id, enum keel_cm_option option, u32 value)
{
	guard(mutex)(&cm_lock);

	if (option == KEEL_CM_TRAFFIC_CLASS) {
		cm_path(id)->dest.traffic_class = value;
		id->own_traffic_class = true;
	} else if (option == KEEL_CM_ACK_TIMEOUT) {
		if (id->qp_type != KEEL_QP_RC || value > 31)
			return keel_refuse(-EINVAL, "an ACK timeout is for RC, and at most 31");
		id->terms.ack_timeout = value;
		id->own_ack_timeout = true;
	} else if (option == KEEL_CM_REUSE_ADDRESS) {
		/* Others may have bound to the port on the strength of it. */
		if (value ? id->state == CM_LISTENING : id->state != CM_IDLE)
			return cm_refuse_state(id, "change REUSEADDR");
		id->reuse_address = value;
	} else {
		if (id->state != CM_IDLE && id->state != CM_BOUND)
			return cm_refuse_state(id, "change AFONLY");
		id->one_family = value;
	}
	return 0;
}

/* As a client is to give it to a QP or an address handle. */
struct keel_destination cm_destination(const struct keel_cm_id *id)
{
	const struct keel_path *path = &id->resolution.path;
	struct keel_destination dest = path->dest;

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
		.mtu		= id->terms.mtu,
		.ack_timeout	= id->terms.ack_timeout,
	};
	if (id->device) {
		info->device_index = id->device->dev->index;
		info->device_guid = id->device->dev->attr.guid;
		info->sgid = path->sgid->addr;
	}
}

/* Fails without its device: who reads of an earlier event would count on there being one. */
int keel_cm_query(struct keel_cm_id *id, struct keel_cm_info *info)
{
	guard(mutex)(&cm_lock);
	if (id->state == CM_REMOVED)
		return cm_refuse_state(id, "be queried");
	if (id->device && id->device->transport->refresh)
		id->device->transport->refresh(id);
	describe(id, info);
	return 0;
}

/* A listener that is on no device is on all that its namespace sees. */
static bool is_listed_on(const struct keel_cm_id *id, const struct keel_device *dev)
{
	if (!id->handler)
		return false;
	if (id->device)
		return id->device->dev == dev;
	return id->state == CM_LISTENING && keel_netns_sees(id->domain.net, dev);
}

/* Finds the first of the device's ids whose index is *@index or above, and stores that. */
bool keel_cm_list_next(const struct keel_device *dev, unsigned long *index,
		       struct keel_cm_listing *listing)
{
	struct keel_cm_id *id;

	guard(mutex)(&cm_lock);
	xa_for_each_start(&cm_ids, *index, id, *index) {
		if (!is_listed_on(id, dev))
			continue;
		describe(id, &listing->info);
		listing->owner = (struct keel_owner){ get_pid(id->owner.pid), id->owner.uid };
		listing->kernel_name = id->kernel_name;
		listing->space = id->space;
		listing->qpn = id->terms.qpn;
		listing->qp_type = id->qp_type;
		listing->state = cm_states[id->state].listed_as;
		return true;
	}
	return false;
}

int __init keel_cm_init(void)
{
	/* Every item takes cm_lock, so more threads would only wait for one another. */
	cm_workqueue = alloc_ordered_workqueue("keel_cm", 0);
	if (!cm_workqueue)
		return -ENOMEM;
	keel_quota_init(&quota, "the host", MAX_IDS, ID_COST);
	cm_next_hops_init();
	cm_devices_init();
	return 0;
}

void keel_cm_exit(void)
{
	cm_devices_exit();
	cm_next_hops_exit();
	destroy_workqueue(cm_workqueue);
	keel_xa_finish(&cm_ids);
	keel_quota_destroy(&quota);
}
