// SPDX-License-Identifier: GPL-2.0

#include <linux/capability.h>

#include "addr/path.h"
#include "counter_set.h"
#include "job.h"
#include "poll.h"

bool keel_privileged_qkey;

/* The types that the user ABI defines, and that a process may ask for. */
static bool is_user_type(u32 type)
{
	return (type >= KEEL_QP_RC && type <= KEEL_QP_UD) || type == KEEL_QP_RU ||
	       (type >= IB_UVERBS_QPT_RAW_PACKET && type <= IB_UVERBS_QPT_XRC_TGT) ||
	       type == IB_UVERBS_QPT_DRIVER;
}

static int check_type(const struct keel_context *ctx, const struct keel_qp_config *config)
{
	struct keel_device *dev = ctx->obj.dev;

	if (!is_user_type(config->type) && !(config->type == KEEL_QP_GSI && ctx->kernel_name))
		return keel_refuse(-EINVAL, "there is no QP type %u", config->type);
	if (dev->attr.protocol == KEEL_PROTOCOL_IWARP && config->type != KEEL_QP_RC)
		return keel_refuse(-EOPNOTSUPP, "iWARP has only RC QPs");
	if (config->type == KEEL_QP_RU)
		return keel_ru_check_config(dev, config);
	if (config->type > KEEL_QP_UD) {
		/* UCX asks each ConnectX for a DC QP, to learn whether it has them. */
		keel_record_probe(-EOPNOTSUPP, "QP type %u is not RC, UC, UD or RU", config->type);
		return -EOPNOTSUPP;
	}
	if (!dev->ops->qp[config->type])
		return keel_refuse(-EOPNOTSUPP, "%s has no QPs of type %u", dev->name,
				   config->type);
	return 0;
}

/* No query gives this limit, so libfabric searches for it whenever a program starts. */
static int check_inline(u32 asked, u32 limit)
{
	if (asked <= limit)
		return 0;
	keel_record_probe(-EINVAL, "max_inline_data is %u, and the limit is %u", asked, limit);
	return -EINVAL;
}

static int check_config(const struct keel_context *ctx, const struct keel_qp_config *config)
{
	const struct keel_device_attr *limits = &ctx->obj.dev->attr;
	const struct ib_uverbs_qp_cap *cap = &config->cap;
	int err = check_type(ctx, config);

	if (err)
		return err;
	return keel_check_limit("max_send_wr", cap->max_send_wr, limits->max_wr) ?:
	       keel_check_limit("max_recv_wr", cap->max_recv_wr, limits->max_wr) ?:
	       keel_check_limit("max_send_sge", cap->max_send_sge, limits->max_sge) ?:
	       keel_check_limit("max_recv_sge", cap->max_recv_sge, limits->max_sge) ?:
	       check_inline(cap->max_inline_data, limits->max_inline);
}

/* Undoes as much of use_queues() as was done. */
static void release_queues(struct keel_qp *qp)
{
	struct keel_qp_config *config = &qp->config;

	keel_jkey_unuse(config->ru.jkey);
	if (config->srq) {
		xa_erase(&config->srq->qps, qp->obj.id);
		keel_object_unuse(&config->srq->obj);
	}
	if (config->recv_cq)
		keel_object_unuse(&config->recv_cq->obj);
	if (config->send_cq)
		keel_object_unuse(&config->send_cq->obj);
}

static int list_in_srq(struct keel_qp *qp)
{
	struct keel_srq *srq = qp->config.srq;

	return srq ? xa_insert(&srq->qps, qp->obj.id, qp, GFP_KERNEL_ACCOUNT) : 0;
}

static int use_queues(struct keel_qp *qp, const struct keel_qp_config *config)
{
	int err = keel_object_depend(&config->send_cq->obj);

	if (err)
		return err;
	qp->config.send_cq = config->send_cq;

	err = keel_object_depend(&config->recv_cq->obj);
	if (err)
		return err;
	qp->config.recv_cq = config->recv_cq;

	err = keel_jkey_use(config->ru.jkey, qp->obj.pd);
	if (err)
		return err;
	qp->config.ru.jkey = config->ru.jkey;

	if (!config->srq)
		return 0;
	err = keel_object_depend(&config->srq->obj);
	if (err)
		return err;
	qp->config.srq = config->srq;
	return qp->obj.id ? list_in_srq(qp) : 0;
}

/* The card can give the number to another QP as soon as it has destroyed this one. */
static void destroy_on_card(struct keel_qp *qp)
{
	if (qp->config.srq)
		xa_erase(&qp->config.srq->qps, qp->obj.id);
	if (qp->obj.id)
		keel_object_unindex(&qp->obj);
	qp->ops->destroy(qp);
}

static int create_on_card(struct keel_qp *qp, struct keel_udata *udata)
{
	int err = qp->ops->create(qp, udata);
	u32 number = qp->obj.id;

	qp->obj.id = 0;
	if (err)
		return err;
	err = keel_object_index(&qp->obj, number) ?: list_in_srq(qp);
	if (err)
		destroy_on_card(qp);
	return err;
}

static void keel_qp_release(struct keel_object *obj)
{
	struct keel_qp *qp = container_of(obj, struct keel_qp, obj);
	struct keel_counter_set *counter_set = keel_counter_set_unlist(qp);

	/* With the gate closed no further handler starts, but one may be posting right now. */
	if (keel_object_is_kernel(obj)) {
		keel_poll_wait_for_handlers(qp->config.send_cq);
		keel_poll_wait_for_handlers(qp->config.recv_cq);
	}
	if (obj->dev->ops->numbers_qps)
		destroy_on_card(qp);
	else
		qp->ops->destroy(qp);
	keel_counter_set_put(counter_set);
	keel_path_release(&qp->attr.path);
	release_queues(qp);
}

/* An RU QP is born in RTS, and one of iWARP gets there by connecting. */
static void start_counting(struct keel_qp *qp)
{
	guard(mutex)(&qp->obj.lock);
	keel_counter_set_join(qp);
}

struct keel_qp *keel_qp_create_user(struct keel_pd *pd, const struct keel_qp_config *config,
				    const struct keel_callbacks *callbacks,
				    struct keel_udata *udata)
{
	const struct keel_device_ops *ops = pd->obj.dev->ops;
	bool unnumbered = ops->numbers_qps && config->type != KEEL_QP_GSI;
	struct keel_qp_config wanted = *config;
	struct keel_qp *qp;
	int err;

	if (wanted.srq) {
		wanted.cap.max_recv_wr = 0;
		wanted.cap.max_recv_sge = 0;
	}
	err = check_config(pd->obj.ctx, &wanted);
	if (err)
		return ERR_PTR(err);

	qp = keel_object_alloc(&(struct keel_object_request){
		.type		= KEEL_OBJECT_QP,
		.pd		= pd,
		.id		= wanted.type == KEEL_QP_GSI ? KEEL_GSI_QPN : 0,
		.unnumbered	= unnumbered,
		.callbacks	= callbacks,
		.destroy	= keel_qp_release,
	});
	if (IS_ERR(qp))
		return qp;
	qp->ops = ops->qp[wanted.type];
	INIT_LIST_HEAD(&qp->groups);

	err = use_queues(qp, &wanted);
	if (!err) {
		qp->config = wanted;
		if (wanted.type == KEEL_QP_RU)
			keel_ru_first_attr(&wanted.ru, &qp->attr);
		err = unnumbered ? create_on_card(qp, udata) : qp->ops->create(qp, udata);
	}
	if (err)
		release_queues(qp);
	else if (wanted.type == KEEL_QP_RU || pd->obj.dev->attr.protocol == KEEL_PROTOCOL_IWARP)
		start_counting(qp);
	return keel_object_publish(&qp->obj, err);
}

/**
 * keel_qp_create() - make a queue pair, in RESET
 * @pd: the protection domain
 * @config: its type, CQs, SRQ and sizes; qp->config.cap has the sizes that it got
 * @callbacks: where its events go, or NULL; the client finds its data in qp->obj.callbacks
 *
 * Its number is qp->obj.id. All its queues have their full size from the start.
 *
 * Return: the QP, or an error pointer.
 */
struct keel_qp *keel_qp_create(struct keel_pd *pd, const struct keel_qp_config *config,
			       const struct keel_callbacks *callbacks)
{
	int err = 0;

	if (config->type != KEEL_QP_GSI)
		err = keel_check_kernel_verbs(pd->obj.dev, "QPs");
	return err ? ERR_PTR(err) : keel_qp_create_user(pd, config, callbacks, NULL);
}
EXPORT_SYMBOL_GPL(keel_qp_create);

/*
 * Packets too large for the port would be lost until the retries ran out. Programs take their
 * MTU from the port, so that much is allowed even on a VLAN with a smaller one, and is sent as
 * a card sends it. Whether it arrives depends on the switches, so the owner gets a record.
 */
static int check_path(const struct keel_qp_attr *attr)
{
	const struct keel_path *path = &attr->path;
	const struct net_device *port = path->sgid->port->netdev, *netdev;

	if (path->kind == KEEL_PATH_MULTICAST)
		return keel_refuse(-EINVAL, "a QP cannot connect to the multicast group %pISc",
				   keel_printable(&path->dest.dgid));
	if (path->kind == KEEL_PATH_LOOPBACK)
		return 0;
	if (attr->mtu > keel_netdev_mtu(port))
		return keel_refuse(-EINVAL,
				   "a path MTU of %u does not fit %s, whose MTU of %u allows %u",
				   keel_mtu_bytes(attr->mtu), port->name, READ_ONCE(port->mtu),
				   keel_mtu_bytes(keel_netdev_mtu(port)));

	guard(rcu)();
	netdev = rcu_dereference(path->sgid->netdev);
	if (netdev && attr->mtu > keel_netdev_mtu(netdev))
		keel_record_refusal(NULL, -EMSGSIZE,
				    "a path MTU of %u fits %s but not %s: the network may drop packets over %u",
				    keel_mtu_bytes(attr->mtu), port->name, netdev->name,
				    keel_mtu_bytes(keel_netdev_mtu(netdev)));
	return 0;
}

/* Success exchanges @path for the one that the QP no longer needs, if there is one. */
static int apply(struct keel_qp *qp, const struct keel_qp_attr *attr, u32 mask,
		 struct keel_path *path, struct keel_udata *udata)
{
	struct keel_device *dev = qp->obj.dev;
	struct keel_qp_attr new;
	struct keel_path old;
	u32 from;
	int err;

	guard(mutex)(&qp->obj.lock);
	/* A card fails a QP without telling, and the caller may have seen that first. */
	if ((mask & KEEL_QP_CURRENT_STATE) && attr->current_state != qp->attr.state)
		keel_qp_query_locked(qp, &new);
	new = qp->attr;
	old = new.path;
	from = new.state;
	if ((mask & KEEL_QP_CURRENT_STATE) && attr->current_state != from)
		return keel_refuse(-EINVAL, "QP %u is in %s, not in %s", qp->obj.id,
				   keel_qp_state_name(from),
				   keel_qp_state_name(attr->current_state));
	if (mask & KEEL_QP_STATE)
		new.state = attr->state;
	if (from != KEEL_QP_SQD)
		new.notify_drained = false;

	if (dev->attr.protocol == KEEL_PROTOCOL_IWARP)
		err = keel_qp_check_stream_transition(from, new.state, mask);
	else if (qp->config.type == KEEL_QP_RU)
		err = keel_ru_check_transition(from, new.state, mask);
	else
		err = keel_qp_check_transition(qp->config.type, from, new.state, mask);
	if (!err)
		err = keel_qp_merge_attr(dev, &new, attr, mask);
	if (!err && (mask & KEEL_QP_PATH)) {
		new.path = *path;
		err = check_path(&new);
	}
	if (err)
		return err;

	if (new.state == KEEL_QP_RESET)
		new = (struct keel_qp_attr){};
	else if (from == KEEL_QP_RESET)
		keel_counter_set_join(qp);
	err = qp->ops->modify(qp, &new, mask, udata);
	if (!err && ((mask & KEEL_QP_PATH) || new.state == KEEL_QP_RESET))
		*path = old;
	return err;
}

int keel_qp_modify_user(struct keel_qp *qp, const struct keel_qp_attr *attr, u32 mask,
			struct keel_udata *udata)
{
	struct keel_context *ctx = qp->obj.ctx;
	struct keel_path path = {};
	int err = 0;

	if ((mask & KEEL_QP_QKEY) && (attr->qkey & KEEL_CONTROLLED_QKEY) && !ctx->kernel_name &&
	    !READ_ONCE(keel_privileged_qkey) && !capable(CAP_NET_RAW))
		return keel_refuse(-EPERM, "the Q_Key %#x is controlled, and needs CAP_NET_RAW",
				   attr->qkey);

	/* Before the lock, which a dump would otherwise wait for as long as a neighbour takes. */
	if (mask & KEEL_QP_PATH)
		err = keel_path_resolve(&qp->obj.dev->port, ctx->net, &attr->path.dest, &path);
	if (!err)
		err = apply(qp, attr, mask, &path, udata);
	keel_path_release(&path);
	return err;
}

/**
 * keel_qp_modify() - change a QP's state or attributes
 * @qp: the QP
 * @attr: the new values
 * @mask: which of them count, in the combinations that ibv_modify_qp() allows
 *
 * Context: with KEEL_QP_PATH it resolves the peer, and so may wait for a neighbour to answer.
 * Return: 0, or an error that leaves the QP as it was.
 */
int keel_qp_modify(struct keel_qp *qp, const struct keel_qp_attr *attr, u32 mask)
{
	return keel_qp_modify_user(qp, attr, mask, NULL);
}
EXPORT_SYMBOL_GPL(keel_qp_modify);

void keel_qp_query_locked(struct keel_qp *qp, struct keel_qp_attr *attr)
{
	lockdep_assert_held(&qp->obj.lock);
	*attr = qp->attr;
	if (qp->ops->query)
		qp->ops->query(qp, attr);
	attr->current_state = attr->state;
	attr->path.sgid = NULL;		/* the copy holds no count */
}

/**
 * keel_qp_query() - read a QP's state and attributes
 * @qp: the QP
 * @attr: receives all of them
 */
void keel_qp_query(struct keel_qp *qp, struct keel_qp_attr *attr)
{
	guard(mutex)(&qp->obj.lock);
	keel_qp_query_locked(qp, attr);
}
EXPORT_SYMBOL_GPL(keel_qp_query);
