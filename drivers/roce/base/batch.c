// SPDX-License-Identifier: GPL-2.0
/*
 * A batch is a UDP GSO frame, in one of two forms.
 *
 * Between two veths of this host it is made of segments, and arrives whole.
 *
 * That form is no good for a wire. Cutting it up gives each packet a UDP checksum, and a receiver's
 * GRO would then hold those back while packets without one pass them. A NIC that does the cutting
 * may also give every segment the same IPv4 id, which the ICRC covers. So for any other interface a
 * batch is a list of finished frames. It passes the interface's queue in one go, the kernel takes
 * it apart without copying just before the driver, and the NIC is told once.
 */

#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/rtnetlink.h>
#include <net/udp.h>

#include "address.h"
#include "batch.h"

/* What the host of a virtual machine takes in one frame, whatever its kernel. */
#define MAX_SEGMENTS	64U

#define PIECE_GFP	(GFP_NOWAIT | __GFP_COMP | __GFP_NOMEMALLOC)

static bool is_veth(const struct net_device *netdev)
{
	return netdev->rtnl_link_ops && !strcmp(netdev->rtnl_link_ops->kind, "veth");
}

static bool stays_on_host(const struct roce_route *route)
{
	const struct roce_address *peer;

	if (route->hop->kind == KEEL_PATH_LOOPBACK)
		return true;
	if (!is_veth(route->netdev))
		return false;
	peer = roce_address_at(&route->dest.dgid, route->hop->mac);
	return peer && is_veth(peer->netdev);
}

/* What such a hook does to the headers of a list would reach only its first frame. */
static bool has_egress_hook(const struct net_device *netdev)
{
#ifdef CONFIG_NETFILTER_EGRESS
	if (rcu_access_pointer(netdev->nf_hooks_egress))
		return true;
#endif
#ifdef CONFIG_NET_XGRESS
	if (rcu_access_pointer(netdev->tcx_egress))
		return true;
#endif
	return false;
}

static enum roce_batch_form form_for(const struct roce_route *route)
{
	const struct net_device *netdev = route->netdev;

	if (route->hop->state != KEEL_NEXT_HOP_VALID)
		return ROCE_ALONE;
	if (stays_on_host(route))
		return (netdev->features & NETIF_F_GSO_UDP_L4) && !route->keeps_headers ?
		       ROCE_SEGMENTS : ROCE_ALONE;
	/* An interface with no queue would take a list apart as soon as it got it. */
	if (netdev->priv_flags & IFF_NO_QUEUE)
		return ROCE_ALONE;
	return has_egress_hook(netdev) ? ROCE_ALONE : ROCE_LIST;
}

/* The room for a tunnel's headers keeps the frame within the interface's limit below one. */
static unsigned int segment_limit(const struct net_device *netdev, unsigned int size)
{
	int bytes = min3(READ_ONCE(netdev->gso_max_size), READ_ONCE(netdev->gso_ipv4_max_size),
			 GSO_LEGACY_MAX_SIZE) - MAX_HEADER - ROCE_MAX_OUTER_SIZE;

	return clamp(min_t(int, bytes / (int)size, READ_ONCE(netdev->gso_max_segs)), 1,
		     (int)MAX_SEGMENTS);
}

/* The frame's own buffer takes the first packet, and more segments while it stays in a page. */
static bool open_frame(struct roce_batch *batch, unsigned int size, unsigned int expected)
{
	const struct roce_route *route = batch->route;
	unsigned int spare = SKB_MAX_HEAD(NET_SKB_PAD + LL_MAX_HEADER + ROCE_MAX_OUTER_SIZE);

	batch->drop = roce_frame_check(route, size);
	if (unlikely(batch->drop))
		return false;
	batch->form = expected > 1 ? form_for(route) : ROCE_ALONE;
	batch->limit = batch->form == ROCE_ALONE ? 1 : segment_limit(route->netdev, size);
	batch->room = size;
	if (batch->form == ROCE_SEGMENTS)
		batch->room *= max(min3(spare / size, expected, batch->limit), 1U);

	batch->skb = roce_frame_alloc(route, size, batch->room);
	if (unlikely(!batch->skb))
		return false;
	batch->segment = roce_segment_of(batch->skb, skb_network_header_len(batch->skb));
	batch->segment.size = size;
	batch->full_size = size;
	batch->page = NULL;
	batch->member = NULL;
	batch->end = &skb_shinfo(batch->skb)->frag_list;
	return true;
}

/* The kernel numbers the members of a list too, and sums their IP headers afresh. */
static bool add_member(struct roce_batch *batch, unsigned int size)
{
	struct roce_segment *segment = &batch->segment;

	batch->member = roce_frame_alloc(batch->route, size, size);
	if (!batch->member)
		return false;
	__skb_put(batch->member, size);
	*segment = roce_segment_of(batch->member, segment->ip_size);
	if (segment->ip_size == sizeof(struct iphdr))
		ip_hdr(batch->member)->id = htons(batch->count);
	return true;
}

/* Large pieces are only an economy, so nothing is done to get one. */
static bool add_piece(struct roce_batch *batch, unsigned int size, unsigned int packets)
{
	unsigned int order = min(get_order(size * packets), PAGE_ALLOC_COSTLY_ORDER);

	if (skb_shinfo(batch->skb)->nr_frags == MAX_SKB_FRAGS)
		return false;
	batch->page = alloc_pages(PIECE_GFP & ~__GFP_KSWAPD_RECLAIM, order) ?:
		      alloc_pages(PIECE_GFP, get_order(size));
	if (!batch->page)
		return false;
	batch->segment.payload = page_address(batch->page);
	batch->room = page_size(batch->page);
	return true;
}

/**
 * roce_batch_reserve() - make room for a packet
 * @batch: one whose last reservation, if any, has been committed
 * @size: of the packet's UDP payload
 * @expected: the packets that the caller means to add, with this one
 *
 * Return: the packet's headers and the place for its payload. NULL if it has to go in the next
 * batch or, if this one is empty, cannot be sent.
 */
struct roce_segment *roce_batch_reserve(struct roce_batch *batch, unsigned int size,
					unsigned int expected)
{
	struct roce_segment *segment = &batch->segment;

	if (!batch->skb)
		return open_frame(batch, size, expected) ? segment : NULL;
	if (batch->count == batch->limit || size > batch->full_size)
		return NULL;
	if (size < batch->full_size)
		batch->limit = batch->count + 1;
	if (batch->form == ROCE_LIST)
		return add_member(batch, size) ? segment : NULL;

	if (size <= batch->room)
		segment->payload += segment->size;
	else if (!add_piece(batch, size, min(expected, batch->limit - batch->count)))
		return NULL;
	roce_segment_advance(segment, size);
	return segment;
}

/* Only its payload counts as the list's data. Its headers stay in front of that. */
static void commit_member(struct roce_batch *batch)
{
	struct sk_buff *skb = batch->skb, *member = batch->member;

	__skb_pull(member, member->len - batch->segment.size);
	skb->len += member->len;
	skb->data_len += member->len;
	skb->truesize += member->truesize;
	*batch->end = member;
	batch->end = &member->next;
	batch->member = NULL;
}

void roce_batch_commit(struct roce_batch *batch)
{
	unsigned int size = batch->segment.size;
	struct sk_buff *skb = batch->skb;
	int pieces = skb_shinfo(skb)->nr_frags;

	if (batch->member) {
		commit_member(batch);
	} else if (batch->page) {
		skb_add_rx_frag(skb, pieces, batch->page, 0, size, batch->room);
		batch->page = NULL;
	} else if (pieces) {
		skb_frag_size_add(&skb_shinfo(skb)->frags[pieces - 1], size);
		skb->len += size;
		skb->data_len += size;
	} else {
		__skb_put(skb, size);
	}
	batch->room -= size;
	batch->count++;
}

/* Whoever cuts segments up makes their UDP checksums, starting from that of the pseudo-header. */
static void ask_for_checksums(struct sk_buff *skb)
{
	unsigned int size = ntohs(udp_hdr(skb)->len);
	const struct ipv6hdr *ip6 = ipv6_hdr(skb);
	const struct iphdr *ip4 = ip_hdr(skb);

	udp_hdr(skb)->check = skb->protocol == htons(ETH_P_IP) ?
			      ~udp_v4_check(size, ip4->saddr, ip4->daddr, 0) :
			      ~udp_v6_check(size, &ip6->saddr, &ip6->daddr, 0);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);
}

/* Makes the headers those of the whole frame, whose first packet has the id 0. */
static void seal(struct roce_batch *batch)
{
	struct sk_buff *skb = batch->skb;
	struct roce_segment whole = roce_segment_of(skb, batch->segment.ip_size);

	roce_segment_resize(&whole, whole.size);
	if (skb->protocol == htons(ETH_P_IP)) {
		ip_hdr(skb)->id = 0;
		ip_send_check(ip_hdr(skb));
	}
	if (batch->count == 1)
		return;

	skb_shinfo(skb)->gso_size = batch->full_size;
	skb_shinfo(skb)->gso_segs = batch->count;
	skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
	if (batch->form == ROCE_LIST)
		skb_shinfo(skb)->gso_type |= SKB_GSO_FRAGLIST;
	else
		ask_for_checksums(skb);
}

/* Sends and counts the committed packets, if any. False if the host dropped them. */
bool roce_batch_send(struct roce_batch *batch, struct roce_device *dev)
{
	const struct roce_route *route = batch->route;
	unsigned int count = batch->count, bytes;
	struct sk_buff *skb = batch->skb;

	if (skb && unlikely(batch->page))
		put_page(batch->page);
	if (skb && unlikely(batch->member))
		kfree_skb(batch->member);
	if (count && batch->form != ROCE_ALONE)
		seal(batch);
	roce_batch_init(batch, route);
	if (!count) {
		kfree_skb(skb);
		return true;
	}

	bytes = skb->len + (count - 1) * roce_frame_size(route, 0);
	if (unlikely(!roce_frame_send(skb, route)))
		return false;
	roce_count_sent(dev, route, count, bytes);
	return true;
}
