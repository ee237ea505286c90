// SPDX-License-Identifier: GPL-2.0
/* What replies share: the socket that they leave by, the extended ack, and a dump's records. */

#include <net/netns/generic.h>

#include "base/refusal.h"
#include "genl.h"
#include "nldev.h"

unsigned int keel_nl_socket_id;	/* socket.c registers it */

struct sock *keel_nl_socket(const struct net *net)
{
	return *(struct sock **)net_generic(net, keel_nl_socket_id);
}

/* Puts the reason for @err, which the caller recorded after @since, in the extended ack. */
int keel_nl_explain(struct netlink_ext_ack *extack, u64 since, int err)
{
	if (err >= 0 || !extack)
		return err;
	extack->_msg_buf[0] = '\0';
	keel_refusal_of_caller(since, extack->_msg_buf, sizeof(extack->_msg_buf));
	if (extack->_msg_buf[0])
		extack->_msg = extack->_msg_buf;
	return err;
}

/* Starts a record of a dump. Even if there is no room, keel_genl_end() follows. */
void *keel_genl_begin(struct sk_buff *skb, struct netlink_callback *callback)
{
	const struct genl_info *request = genl_info_dump(callback);

	return genlmsg_put(skb, NETLINK_CB(callback->skb).portid, callback->nlh->nlmsg_seq,
			   request->family, NLM_F_MULTI, request->genlhdr->cmd);
}

/* A record that has overflowed is taken back, and comes first in the next buffer. */
int keel_genl_end(struct sk_buff *skb, void *record, bool overflowed)
{
	if (overflowed) {
		genlmsg_cancel(skb, record);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, record);
	return 0;
}

/* The pid is left out if the reader cannot see it. */
int keel_genl_put_owner(struct sk_buff *skb, const struct keel_owner *owner)
{
	pid_t pid = keel_nl_visible_pid(owner);

	return (pid > 0 ? nla_put_u32(skb, KEEL_ATTR_PID, pid) : 0) ?:
	       nla_put_u32(skb, KEEL_ATTR_UID, from_kuid_munged(current_user_ns(), owner->uid));
}
