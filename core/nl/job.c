// SPDX-License-Identifier: GPL-2.0
/* "keelctl job", and the count of jobs in "rdma resource". Each dump resumes at a number. */

#include "addr/next_hop.h"
#include "base/device.h"
#include "base/netns.h"
#include "base/refusal.h"
#include "genl.h"
#include "resource.h"
#include "verbs/job.h"

const struct nla_policy keel_genl_job_policy[KEEL_ATTR_JOB_SERIAL + 1] = {
	[KEEL_ATTR_DEVICE]	= { .type = NLA_NUL_STRING, .len = IB_DEVICE_NAME_MAX - 1 },
	[KEEL_ATTR_JOB_ID]	= { .type = NLA_U32 },
	[KEEL_ATTR_JOB_SERIAL]	= { .type = NLA_U32 },
};

/* As with GIDs, the host sees all and any other namespace its own. */
static bool sees(const struct net *net, const struct keel_job *job)
{
	return net_eq(net, &init_net) || net->net_cookie == job->net_cookie;
}

static u64 nldev_count_jobs(struct keel_device *dev, const struct nldev_resource *resource)
{
	unsigned long serial = 0;
	struct keel_job *job;
	u64 total = 0;

	for (; (job = keel_job_get_next(dev, &serial)); serial++) {
		total += keel_nl_visible_pid(&job->owner) >= 0;
		keel_job_put(job);
		cond_resched();
	}
	return total;
}

const struct nldev_resource nldev_jobs = { "job", .count = nldev_count_jobs };

static int put_job(struct sk_buff *skb, const struct keel_job *job)
{
	return nla_put_string(skb, KEEL_ATTR_DEVICE, job->dev->name) ?:
	       nla_put_u32(skb, KEEL_ATTR_JOB_ID, job->attr.id) ?:
	       nla_put_u32(skb, KEEL_ATTR_JOB_SERIAL, job->serial) ?:
	       nla_put_u32(skb, KEEL_ATTR_JOB_STATE,
			   READ_ONCE(job->revoked) ? KEEL_JOB_REVOKED : KEEL_JOB_LIVE) ?:
	       nla_put_u32(skb, KEEL_ATTR_JOB_TRUST,
			   job->attr.has_secret ? KEEL_JOB_TRUST_SECRET : KEEL_JOB_TRUST_PORT) ?:
	       nla_put_u32(skb, KEEL_ATTR_GID_INDEX, job->attr.sgid_index) ?:
	       nla_put_u32(skb, KEEL_ATTR_JOB_SIZE, job->attr.max_addresses) ?:
	       nla_put_u32(skb, KEEL_ATTR_JOB_ADDRESSES, READ_ONCE(job->address_count)) ?:
	       nla_put_u32(skb, KEEL_ATTR_JOB_HANDLES, atomic_read(&job->handles)) ?:
	       nla_put_u32(skb, KEEL_ATTR_JOB_KEYS, atomic_read(&job->keys)) ?:
	       nla_put_u64_64bit(skb, KEEL_ATTR_JOB_DROPS, atomic64_read(&job->drops),
				 KEEL_ATTR_PAD) ?:
	       keel_genl_put_owner(skb, &job->owner);
}

static int dump_device(struct sk_buff *skb, struct netlink_callback *callback,
		       struct keel_device *dev, unsigned long *serial)
{
	struct keel_job *job;

	for (; (job = keel_job_get_next(dev, serial)); ++*serial) {
		int err = 0;

		if (sees(sock_net(skb->sk), job)) {
			void *record = keel_genl_begin(skb, callback);

			err = keel_genl_end(skb, record, !record || put_job(skb, job));
		}
		keel_job_put(job);
		if (err)
			return err;
		cond_resched();
	}
	return 0;
}

int keel_genl_dump_jobs(struct sk_buff *skb, struct netlink_callback *callback)
{
	struct keel_device *dev;
	unsigned long index;

	guard(rwsem_read)(&keel_devices_lock);
	xa_for_each_start(&keel_devices, index, dev, callback->args[0]) {
		unsigned long serial = index == callback->args[0] ? callback->args[1] : 0;

		if (keel_netns_sees(sock_net(skb->sk), dev) &&
		    dump_device(skb, callback, dev, &serial)) {
			callback->args[0] = index;
			callback->args[1] = serial;
			return -EMSGSIZE;
		}
	}
	return 0;
}

/* Under keel_devices_lock. Gets the job that the request names by its id or serial number. */
static struct keel_job *get_job(const struct genl_info *request, int by)
{
	const struct nlattr *name = request->attrs[KEEL_ATTR_DEVICE];
	const struct nlattr *serial = request->attrs[KEEL_ATTR_JOB_SERIAL];
	const struct net *net = genl_info_net(request);
	struct keel_device *dev;
	struct keel_job *job;
	unsigned long wanted;

	if (!name || !request->attrs[by])
		return ERR_PTR(keel_refuse(-EINVAL, "the request names no device, or no job"));
	dev = keel_device_named(nla_data(name));
	if (!dev || !keel_netns_sees(net, dev))
		return ERR_PTR(keel_refuse(-ENODEV, "there is no such device"));

	wanted = nla_get_u32(request->attrs[by]);
	job = by == KEEL_ATTR_JOB_ID ? keel_job_get_by_id(dev, wanted) :
				       keel_job_get_next(dev, &wanted);
	if (job && (!serial || job->serial == nla_get_u32(serial)) && sees(net, job))
		return job;
	if (job)
		keel_job_put(job);
	return ERR_PTR(keel_refuse(-ENOENT, "%s has no such job", dev->name));
}

static int put_address(struct sk_buff *skb, const struct keel_job *job, u32 index,
		       const struct keel_job_address *address)
{
	struct keel_path path = keel_job_path(job, address);

	keel_path_refresh(&path);
	return nla_put_u32(skb, KEEL_ATTR_JOB_INDEX, index) ?:
	       nla_put_in6_addr(skb, KEEL_ATTR_DESTINATION, &address->dest.dgid) ?:
	       nla_put_u32(skb, KEEL_ATTR_JOB_QPN, address->qpn) ?:
	       nla_put_u32(skb, KEEL_ATTR_GID_INDEX, address->dest.sgid_index) ?:
	       nla_put_u32(skb, KEEL_ATTR_KIND, path.kind) ?:
	       nla_put(skb, KEEL_ATTR_MAC, ETH_ALEN, path.dmac);
}

static int keel_genl_put_addresses(struct sk_buff *skb, struct netlink_callback *callback,
				   struct keel_job *job, unsigned long *index)
{
	const struct keel_job_address *address;

	guard(rcu)();
	xa_for_each_start(&job->addresses, *index, address, *index) {
		void *record = keel_genl_begin(skb, callback);

		if (keel_genl_end(skb, record, !record || put_address(skb, job, *index, address)))
			return -EMSGSIZE;
	}
	return 0;
}

static int put_key(struct sk_buff *skb, const struct keel_object *obj)
{
	return nla_put_u32(skb, KEEL_ATTR_JOB_PDN, obj->pd->obj.id) ?:
	       nla_put_u32(skb, KEEL_ATTR_JOB_USERS, max(atomic_read(&obj->users), 0)) ?:
	       keel_genl_put_owner(skb, &obj->owner);
}

static int keel_genl_put_keys(struct sk_buff *skb, struct netlink_callback *callback,
			      struct keel_job *job, unsigned long *id)
{
	struct keel_object *obj;

	for (; (obj = keel_object_enter_next(job->dev, KEEL_OBJECT_JKEY, id, ULONG_MAX)); ++*id) {
		int err = 0;

		if (container_of(obj, struct keel_jkey, obj)->job == job &&
		    keel_nl_visible_pid(&obj->owner) >= 0) {
			void *record = keel_genl_begin(skb, callback);

			err = keel_genl_end(skb, record, !record || put_key(skb, obj));
		}
		keel_object_leave(obj);
		if (err)
			return err;
		cond_resched();
	}
	return 0;
}

static int dump_part(struct sk_buff *skb, struct netlink_callback *callback,
		     int (*dump)(struct sk_buff *skb, struct netlink_callback *callback,
				 struct keel_job *job, unsigned long *position))
{
	unsigned long position = callback->args[0];
	u64 since = keel_refusal_sequence();
	struct keel_job *job;
	int err;

	guard(rwsem_read)(&keel_devices_lock);
	job = get_job(genl_info_dump(callback), KEEL_ATTR_JOB_SERIAL);
	if (IS_ERR(job))
		return keel_nl_explain(callback->extack, since, PTR_ERR(job));
	err = dump(skb, callback, job, &position);
	callback->args[0] = position;
	keel_job_put(job);
	return err;
}

int keel_genl_dump_job_addresses(struct sk_buff *skb, struct netlink_callback *callback)
{
	return dump_part(skb, callback, keel_genl_put_addresses);
}

int keel_genl_dump_job_keys(struct sk_buff *skb, struct netlink_callback *callback)
{
	return dump_part(skb, callback, keel_genl_put_keys);
}

int keel_genl_revoke_job(struct sk_buff *skb, struct genl_info *request)
{
	u64 since = keel_refusal_sequence();
	struct keel_job *job;

	guard(rwsem_read)(&keel_devices_lock);
	if (netlink_capable(skb, CAP_NET_RAW))
		job = get_job(request, KEEL_ATTR_JOB_ID);
	else
		job = ERR_PTR(keel_refuse(-EPERM, "revoking a job needs CAP_NET_RAW"));
	if (IS_ERR(job))
		return keel_nl_explain(request->extack, since, PTR_ERR(job));
	keel_job_revoke(job);
	keel_job_put(job);
	return 0;
}
