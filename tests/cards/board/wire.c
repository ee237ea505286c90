// SPDX-License-Identifier: GPL-2.0
#include <netinet/ether.h>
#include <sys/socket.h>

#include "wire.h"

#define BURST	128

struct frame {
	STAILQ_ENTRY(frame) link;
	struct wire_port *from;
	bool looped;
	size_t length;
	u8 bytes[];
};

unsigned int wire_loss, wire_mirror;
static SLIST_HEAD(, wire_port) ports;
static STAILQ_HEAD(, frame) queue = STAILQ_HEAD_INITIALIZER(queue);
static struct wire_port nic;
static int nic_socket;

void wire_attach(struct wire_port *port)
{
	SLIST_INSERT_HEAD(&ports, port, link);
}

static void enqueue(struct wire_port *from, bool looped, const u8 *bytes, size_t length)
{
	struct frame *frame = zalloc(sizeof(*frame) + length);

	frame->from = from;
	frame->looped = looped;
	frame->length = length;
	memcpy(frame->bytes, bytes, length);
	STAILQ_INSERT_TAIL(&queue, frame, link);
}

/* Loss is at random: with a fixed period every retransmission could meet the same fate. */
void wire_send(struct wire_port *from, const u8 *frame, size_t length)
{
	if (length >= ETH_HLEN && (!wire_loss || random() % wire_loss))
		enqueue(from, false, frame, length);
}

void wire_loop_back(struct wire_port *port, const u8 *frame, size_t length)
{
	enqueue(port, true, frame, length);
}

bool wire_deliver(void)
{
	for (int i = 0; i < BURST && !STAILQ_EMPTY(&queue); i++) {
		struct frame *frame = STAILQ_FIRST(&queue);
		struct wire_port *port;

		STAILQ_REMOVE_HEAD(&queue, link);
		if (frame->looped)
			frame->from->receive_own(frame->from, frame->bytes, frame->length);
		for (port = SLIST_FIRST(&ports); port; port = SLIST_NEXT(port, link))
			if (!frame->looped && port != frame->from)
				port->receive(port, frame->bytes, frame->length);
		free(frame);
	}
	return !STAILQ_EMPTY(&queue);
}

/*
 * QEMU stops reading while the NIC has no buffers; frames are then lost. A test that
 * gives the NIC another MAC chooses one that starts with 02.
 */
static void write_nic(struct wire_port *port, const u8 *frame, size_t length)
{
	if (wire_mirror || is_multicast(frame) || frame[0] == 0x02 ||
	    !memcmp(frame, ether_aton(WIRE_NIC_MAC), ETH_ALEN))
		send(nic_socket, frame, length, MSG_DONTWAIT);
}

void wire_read_nic(void)
{
	u8 frame[FRAME_MAX];
	ssize_t length = recv(nic_socket, frame, sizeof(frame), MSG_DONTWAIT);

	if (length > 0)
		wire_send(&nic, frame, length);
}

void wire_attach_nic(int socket)
{
	setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){ 4 << 20 }, sizeof(int));
	nic_socket = socket;
	nic.receive = write_nic;
	wire_attach(&nic);
}
