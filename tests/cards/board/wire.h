/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hub that joins a card's ports and a virtio NIC of the guest. A frame goes to every
 * port but the one that sent it, so each must filter for itself.
 */
#ifndef CARD_WIRE_H
#define CARD_WIRE_H

#include <linux/if_ether.h>

#include "base.h"

#define FRAME_MAX	10240
#define WIRE_NIC_MAC	"52:54:00:00:01:03"

struct wire_port {
	void (*receive)(struct wire_port *port, const u8 *frame, size_t length);
	void (*receive_own)(struct wire_port *port, const u8 *frame, size_t length);

	SLIST_ENTRY(wire_port) link;
};

static inline bool is_multicast(const u8 *mac)
{
	return mac[0] & 1;
}

void wire_attach(struct wire_port *port);

/*
 * Both only queue the frame, so no receiver runs inside a sender. A frame that is looped back
 * goes to the port's receive_own(), and nowhere else.
 */
void wire_send(struct wire_port *from, const u8 *frame, size_t length);
void wire_loop_back(struct wire_port *port, const u8 *frame, size_t length);

/* For the board. wire_deliver() handles some frames, and says whether more are queued. */
extern unsigned int wire_loss;		/* one frame in so many is lost; 0 for none */
extern unsigned int wire_mirror;	/* if not 0, the NIC gets every frame */
void wire_attach_nic(int socket);
void wire_read_nic(void);
bool wire_deliver(void);

#endif
