// SPDX-License-Identifier: GPL-2.0
/* A function's port, and bnxt_en's rings, which RoCE needs for its addresses and for ARP. */
#include "board/inet.h"
#include "broadcom.h"

#define BD_END		BIT(6)
#define BD_QUIET	BIT(7)
#define BD_CHECKSUM	BIT(0)
#define BD_SEGMENT	BIT(5)
#define ENTRY_RECEIVED	17
#define LSO_MAX		BIT(17)

static bool is_own_mac(const struct function *fn, const u8 *mac)
{
	for (int i = 0; i < MAC_FILTERS; i++)
		if (fn->fw.macs[i] && fn->fw.macs[i] == load_be(mac, ETH_ALEN))
			return true;
	return false;
}

static void send_ethernet(struct wire_port *wire, const u8 *frame, size_t length)
{
	struct function *fn = container_of(wire, struct function, wire);

	if (!fn->unplugged)
		wire_send(wire, frame, length);
}

/* A packet's second descriptor has its offloads, and each of the others a part of it. */
static void transmit_one(struct l2_ring *tx)
{
	struct function *fn = tx->object.fn;
	static u8 frame[LSO_MAX];
	struct tx_bd first, part;
	struct tx_bd_ext extra;
	size_t length = 0;

	ring_read(fn, &tx->ring, tx->ring.consumed++, &first);
	ring_read(fn, &tx->ring, tx->ring.consumed++, &extra);
	for (part = first;; ring_read(fn, &tx->ring, tx->ring.consumed++, &part)) {
		size_t size = part.tx_bd_len_flags_type >> 16;

		if (length + size > sizeof(frame) || tx->ring.consumed > tx->ring.produced)
			return violation("port %u: an Ethernet packet has no end", fn->index);
		pci_dma_read(&fn->pci, part.tx_bd_haddr, frame + length, size);
		length += size;
		if (part.tx_bd_len_flags_type & BD_END)
			break;
	}

	if (extra.tx_bd_hsize_lflags & BD_SEGMENT) {
		inet_segment(&fn->wire, frame, length, extra.tx_bd_hsize_lflags >> 15 & 0x1fe,
			     extra.tx_bd_mss, send_ethernet);
	} else {
		if (extra.tx_bd_hsize_lflags & BD_CHECKSUM)
			inet_checksum(frame, length, true);
		send_ethernet(&fn->wire, frame, length);
	}
	if (!(first.tx_bd_len_flags_type & BD_QUIET))
		cq_post(tx->cq, &(struct tx_cmp){ .tx_cmp_opaque = first.tx_bd_opaque }, false);
}

void port_transmit(struct l2_ring *tx)
{
	while (!is_cut_off(tx->object.fn) && tx->ring.consumed < tx->ring.produced)
		transmit_one(tx);
}

/* No checksum is vouched for, and a VLAN tag is left in the frame. */
static void receive_ethernet(struct function *fn, const u8 *frame, size_t length)
{
	struct l2_ring *rx = object_find(fn, RX_RING, fn->fw.rx_ring);
	struct cq *cq = object_find(fn, L2_CQ, fn->fw.rx_cq);
	struct rx_bd buffer;

	if (!rx || !cq || rx->ring.consumed == rx->ring.produced || ring_is_full(&cq->ring, 3))
		return;
	ring_read(fn, &rx->ring, rx->ring.consumed, &buffer);
	if (length > buffer.rx_bd_len_flags_type >> 16)
		return;
	rx->ring.consumed++;
	pci_dma_write(&fn->pci, buffer.rx_bd_haddr, frame, length);
	cq_post(cq, &(struct rx_cmp){ length << 16 | ENTRY_RECEIVED, buffer.rx_bd_opaque }, false);
	cq_post(cq, &(struct rx_cmp_ext){}, false);
}

static struct sighting sight(const u8 *frame)
{
	bool tagged = load_be(frame + 2 * ETH_ALEN, 2) == ETH_P_8021Q;
	const u8 *ip = frame + ETH_HLEN + tagged * VLAN_HLEN;

	return (struct sighting){
		.version = load_be(ip - 2, 2) == ROCE_V1_TYPE ? 1 : 2,
		.tos = *ip >> 4 == 4 ? ip[1] : (u8)(load_be(ip, 2) >> 4),
		.tci = tagged ? load_be(frame + ETH_HLEN, 2) : 0,
		.tagged = tagged,
	};
}

/* Only the MAC decides what stays in the port. No switch sends a frame back where it came from. */
void port_send_roce(struct roce_qp *qp, const u8 *frame, size_t length)
{
	struct function *fn = container_of(qp->port, struct function, roce);

	if (fn->unplugged)
		return;
	if (qp->transport == ROCE_RC)
		fn->connected = sight(frame);
	else if (qp->number == 1)
		fn->management = sight(frame);
	else
		fn->datagram = sight(frame);
	fn->sent++;
	fn->fw.roce.traffic.tx_ucast_pkts++;
	fn->fw.roce.traffic.tx_ucast_bytes += length;
	if (is_own_mac(fn, frame)) {
		fn->looped++;
		wire_loop_back(&fn->wire, frame, length);
	} else {
		wire_send(&fn->wire, frame, length);
	}
}

/* As a congested switch does, and only to a packet that is ECN-capable. The ICRC ignores it. */
static const u8 *mark(const u8 *frame, size_t length)
{
	static u8 copy[ETH_HLEN + VLAN_HLEN + MAX_MTU + ETH_FCS_LEN];
	struct layers at;

	if (length > sizeof(copy) || !inet_parse(frame, length, &at) ||
	    !(sight(frame).tos & ECN_BITS))
		return frame;
	memcpy(copy, frame, length);
	copy[at.network + 1] |= at.ipv6 ? ECN_BITS << 4 : ECN_BITS;
	inet_checksum(copy, length, false);
	return copy;
}

/* The port takes the addresses of its filters and every group, and is never promiscuous. */
static void receive(struct wire_port *wire, const u8 *frame, size_t length)
{
	struct function *fn = container_of(wire, struct function, wire);

	if (fn->unplugged || fn->dead || is_cut_off(fn) || length > fn->fw.mru ||
	    !(is_multicast(frame) || is_own_mac(fn, frame)))
		return;
	if (fn->congested)
		frame = mark(frame, length);
	memcpy(fn->source_mac, frame + ETH_ALEN, ETH_ALEN);
	if (!fn->fw.roce.initialized || !roce_input(&fn->roce, frame, length))
		return receive_ethernet(fn, frame, length);
	fn->received++;
	fn->fw.roce.traffic.rx_ucast_pkts++;
	fn->fw.roce.traffic.rx_ucast_bytes += length;
}

void port_init(struct function *fn)
{
	fn->roce.ops = &broadcom_roce_ops;
	fn->wire.receive = receive;
	fn->wire.receive_own = receive;
	wire_attach(&fn->wire);
}
