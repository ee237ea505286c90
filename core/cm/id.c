// SPDX-License-Identifier: GPL-2.0
/* The life of an id: making, finding, destroying and freeing it. */

#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/sched/signal.h>
#include <keel/xarray.h>

#include "base/quota.h"
#include "id.h"

/* Half a second, as programs are used to. */
#define DEFAULT_ACK_TIMEOUT 17

#define MAX_IDS SZ_1M

/* What an id is taken to cost in kernel memory, with its client's part and its connection. */
#define ID_COST SZ_4K

#define HAS_LISTENED XA_MARK_1

/* The table has a reference on each of its ids. */
static DEFINE_XARRAY_FLAGS(ids, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
static struct keel_quota quota;
struct workqueue_struct *cm_workqueue;

struct keel_cm_id *keel_cm_get(struct keel_cm_id *id)
{
	kref_get(&id->ref);
	return id;
}

static void cm_id_free(struct kref *ref)
{
	struct keel_cm_id *id = container_of(ref, struct keel_cm_id, ref);

	mutex_destroy(&id->lock);
	kfree_rcu(id, rcu);
}

void keel_cm_put(struct keel_cm_id *id)
{
	kref_put(&id->ref, cm_id_free);
}

/* The only way to unlock an id, since a process's events are delivered here. */
void cm_id_unlock_put(struct keel_cm_id *id)
{
	cm_deliver_to_process(id);
	mutex_unlock(&id->lock);
	keel_cm_put(id);
}

/* Takes over the caller's reference on @counted, which may be NULL. */
struct keel_cm_id *cm_id_lock_live(struct keel_cm_id *counted)
{
	if (!counted)
		return NULL;
	mutex_lock(&counted->lock);
	if (!counted->released)
		return counted;
	cm_id_unlock_put(counted);
	return NULL;
}

struct keel_cm_id *cm_id_find(u32 index)
{
	struct keel_cm_id *id;

	scoped_guard(rcu) {
		id = xa_load(&ids, index);
		if (id && !kref_get_unless_zero(&id->ref))
			id = NULL;
	}
	return cm_id_lock_live(id);
}

/*
 * A new listener marks itself and then looks at the devices, and a new device lists itself
 * and then looks for marks. Both go through the table's lock, so one of them sees the other.
 */
void cm_id_mark_listener(struct keel_cm_id *id)
{
	xa_set_mark(&ids, id->index, HAS_LISTENED);
}

/* The first id whose index is *@index or above, with a reference but not locked. */
struct keel_cm_id *cm_id_get_next(unsigned long *index, bool listeners_only)
{
	struct keel_cm_id *id;

	cond_resched();
	guard(spinlock)(&ids.xa_lock);
	id = xa_find(&ids, index, ULONG_MAX, listeners_only ? HAS_LISTENED : XA_PRESENT);
	return id ? keel_cm_get(id) : NULL;
}

static void tick(struct keel_cm_id *id)
{
	cm_next_hop_check(id);
	if (id->state == CM_RESOLVING)
		cm_resolving_tick(id);
	else if (id->state == CM_LISTENING)
		cm_update_listener(id);
	else
		cm_connection_tick(id);
}

static void cm_id_work(struct work_struct *work)
{
	struct keel_cm_id *id = container_of(work, struct keel_cm_id, work.work);

	scoped_guard(cm_id, id) {
		if (!id->released) {
			tick(id);
			return;
		}
		/* It may have been queued again while this run waited for the lock. */
		disable_delayed_work(&id->work);
	}
	keel_cm_put(id);
}

/* Needs no lock, as long as the id is sure not to be released meanwhile. */
void cm_wake_at(struct keel_cm_id *id, unsigned long time)
{
	mod_delayed_work(cm_workqueue, &id->work, max((long)(time - jiffies), 0));
}

static void cm_id_neighbour_changed(struct keel_resolution *resolution)
{
	cm_wake_at(container_of(resolution, struct keel_cm_id, resolution), jiffies);
}

/* Takes the type, the client and the options from @model. */
static void init_id(struct keel_cm_id *id, const struct keel_cm_id *model)
{
	id->space = model->space;
	id->qp_type = model->qp_type;
	id->wq = model->wq;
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
	id->agreed.ack_timeout = model->agreed.ack_timeout;
	id->resolution.path.dest.traffic_class = model->resolution.path.dest.traffic_class;

	kref_init(&id->ref);
	mutex_init(&id->lock);
	get_net(id->domain.net);
	get_pid(id->owner.pid);
	id->has_client = true;
	id->device_link.id = id;
	id->tried.device_index = -1;
	id->resolution.route.asker = &id->owner;
	id->resolution.changed = cm_id_neighbour_changed;
	INIT_LIST_HEAD(&id->events);
	INIT_WORK(&id->event_work, cm_event_work);
	INIT_DELAYED_WORK(&id->work, cm_id_work);
}

/* The owner of @model hears of a refusal. */
static struct keel_cm_id *alloc_id(const struct keel_cm_id *model, bool passive)
{
	struct keel_cm_id *id;
	static u32 next_index;

	if (keel_quota_take(&quota, &model->payer, "rdma_cm id", &model->owner))
		return NULL;
	id = kzalloc(sizeof(*id), GFP_KERNEL_ACCOUNT);
	if (!id || xa_alloc_cyclic(&ids, &id->index, NULL, xa_limit_31b, &next_index,
				   GFP_KERNEL_ACCOUNT) < 0) {
		kfree(id);
		keel_quota_return(&quota, &model->payer);
		cm_refuse(model, -ENOMEM, "no memory for a new id");
		return NULL;
	}
	init_id(id, model);
	id->passive = passive;
	id->announced = !passive;
	/* The slot is reserved, so this allocates nothing. */
	xa_store(&ids, id->index, id, GFP_KERNEL);
	return id;
}

/* For a request that has come to @listener. */
struct keel_cm_id *cm_id_spawn(struct keel_cm_id *listener)
{
	struct keel_cm_id *id;

	lockdep_assert_held(&listener->lock);
	id = alloc_id(listener, true);
	if (id)
		mutex_lock_nested(&keel_cm_get(id)->lock, SINGLE_DEPTH_NESTING);
	return id;
}

static struct keel_owner caller(void)
{
	return (struct keel_owner){ task_tgid(current), current_euid() };
}

static struct keel_cm_id *create_id(const struct keel_cm_config *config, struct keel_owner owner,
				    struct keel_payer payer)
{
	const struct keel_cm_id model = {
		.space		= config->space,
		.qp_type	= config->qp_type,
		.wq		= config->wq,
		.handler	= config->handler,
		.context	= config->context,
		.domain		= { config->net, config->vrf },
		.kernel_name	= config->name,
		.owner		= owner,
		.payer		= payer,
		.one_family	= config->net->ipv6.sysctl.bindv6only,
		.agreed.ack_timeout = DEFAULT_ACK_TIMEOUT,
	};

	if (model.space != RDMA_PS_TCP && model.space != RDMA_PS_UDP && model.space != RDMA_PS_IB)
		return ERR_PTR(keel_refuse(-EINVAL, "port space %#x is not TCP, UDP or IB",
					   model.space));
	if (model.qp_type < KEEL_QP_RC || model.qp_type > KEEL_QP_UD)
		return ERR_PTR(keel_refuse(-EOPNOTSUPP, "QP type %u is not RC, UC or UD",
					   model.qp_type));
	return alloc_id(&model, false) ?: ERR_PTR(-ENOMEM);
}

/**
 * keel_cm_create() - make an id, which is to a connection what a socket is
 * @config: all of it is needed, but for the VRF and the context
 *
 * The id uses only devices that have the kernel verbs.
 *
 * Return: the id, or an ERR_PTR().
 */
struct keel_cm_id *keel_cm_create(const struct keel_cm_config *config)
{
	if (!config->name || !config->net || !config->wq || !config->handler)
		return ERR_PTR(keel_refuse(-EINVAL,
					   "an id needs a name, namespace, queue and handler"));
	return create_id(config, (struct keel_owner){}, KEEL_PAYER_KERNEL);
}
EXPORT_SYMBOL_GPL(keel_cm_create);

struct keel_cm_id *keel_cm_create_user(const struct keel_cm_config *config)
{
	return create_id(config, caller(), keel_payer_of_caller());
}

/* A request's id is its listener's until some process takes it over. */
void keel_cm_set_owner(struct keel_cm_id *id)
{
	guard(cm_id)(id);
	put_pid(id->owner.pid);
	id->owner = caller();
	get_pid(id->owner.pid);
}

static void drop_client(struct keel_cm_id *id)
{
	if (!id->has_client)
		return;
	id->has_client = false;
	id->handler = NULL;
	cm_update_listener(id);
	cm_port_release(id);
	cm_unhold_device(id);
	put_net(id->domain.net);
	id->domain.net = NULL;
	mem_cgroup_put(id->memcg);
	id->memcg = NULL;
}

/* The work item puts the table's reference, since it may be waiting for the lock right now. */
void cm_id_release(struct keel_cm_id *id)
{
	lockdep_assert_held(&id->lock);
	drop_client(id);
	cm_detach(id);
	xa_erase(&ids, id->index);
	keel_quota_return(&quota, &id->payer);
	put_pid(id->owner.pid);
	id->released = true;
	cm_wake_at(id, jiffies);
}

static void close_id(struct keel_cm_id *id)
{
	cm_advance(id, CM_CLOSE, NULL);
	drop_client(id);
	if (!cm_states[id->state].timeout_ms)
		cm_id_release(id);
}

/**
 * keel_cm_destroy() - end an id, in any state
 * @id: the id
 *
 * No event comes after this. If the id's handler is running in another task, this waits for
 * it, so two handlers must not destroy each other's ids. The peer is told in the background:
 * a connection is disconnected, and a request that has not been accepted is rejected.
 */
void keel_cm_destroy(struct keel_cm_id *id)
{
	LIST_HEAD(undelivered);

	scoped_guard(cm_id, id) {
		cm_stop_events(id, &undelivered);
		/* The handler that was waited for may have destroyed it. */
		if (id->has_client)
			close_id(id);
	}
	cm_discard_events(&undelivered);
}
EXPORT_SYMBOL_GPL(keel_cm_destroy);

int cm_refuse_state(struct keel_cm_id *id, const char *action)
{
	return keel_refuse(id->state == CM_REMOVED ? -ENXIO : -EINVAL, "id %u cannot %s: it is %s",
			   id->index, action, cm_states[id->state].name);
}

/**
 * keel_cm_set_option() - set one of the options that rdma_set_option() has
 * @id: the id
 * @option: which
 * @value: a traffic class, an ACK timeout's exponent, a set of protocols, or 0 or 1
 *
 * Return: 0, or a refusal if it is too late for that option.
 */
int keel_cm_set_option(struct keel_cm_id *id, enum keel_cm_option option, u32 value)
{
	guard(cm_id)(id);

	if (option == KEEL_CM_TRAFFIC_CLASS) {
		cm_path(id)->dest.traffic_class = value;
		id->own_traffic_class = true;
	} else if (option == KEEL_CM_ACK_TIMEOUT) {
		if (id->qp_type != KEEL_QP_RC || value > 31)
			return keel_refuse(-EINVAL, "an ACK timeout is for RC, and at most 31");
		id->agreed.ack_timeout = value;
		id->own_ack_timeout = true;
	} else if (option == KEEL_CM_PROTOCOLS) {
		if (id->state != CM_IDLE)
			return cm_refuse_state(id, "choose its protocols");
		id->barred_protocols = ~value;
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
	cm_port_update(id);
	return 0;
}
EXPORT_SYMBOL_GPL(keel_cm_set_option);

int __init keel_cm_init(void)
{
	cm_workqueue = alloc_workqueue("keel_cm", WQ_UNBOUND, 0);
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
	keel_xa_finish(&ids);
	keel_quota_destroy(&quota);
}
