// SPDX-License-Identifier: GPL-2.0
/* "keelctl why". A user reads its own refusals, and CAP_NET_ADMIN everyone's. */

#include "base/refusal.h"
#include "genl.h"
#include "nldev.h"

static bool may_read(const struct sk_buff *request, const struct keel_refusal *refusal)
{
	return keel_nl_visible_pid(&refusal->owner) >= 0 &&
	       (uid_eq(refusal->owner.uid, current_euid()) ||
		netlink_capable(request, CAP_NET_ADMIN));
}

static int put_refusal(struct sk_buff *skb, const struct keel_refusal *refusal)
{
	s64 age = ktime_ms_delta(ktime_get_boottime(), refusal->time);

	return nla_put_u64_64bit(skb, KEEL_ATTR_AGE_MS, age, KEEL_ATTR_PAD) ?:
	       keel_genl_put_owner(skb, &refusal->owner) ?:
	       nla_put_u32(skb, KEEL_ATTR_ERRNO, -refusal->err) ?:
	       nla_put_string(skb, KEEL_ATTR_REASON, refusal->reason) ?:
	       nla_put_u64_64bit(skb, KEEL_ATTR_COUNT, refusal->count, KEEL_ATTR_PAD);
}

int keel_genl_dump_refusals(struct sk_buff *skb, struct netlink_callback *callback)
{
	struct keel_refusal refusal;

	while (keel_refusal_next(callback->args[0], &refusal)) {
		int err = 0;

		if (may_read(callback->skb, &refusal)) {
			void *record = keel_genl_begin(skb, callback);

			err = keel_genl_end(skb, record, !record || put_refusal(skb, &refusal));
		}
		put_pid(refusal.owner.pid);
		if (err)
			return err;
		callback->args[0] = refusal.sequence;
	}
	return 0;
}
