// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: cable SOCKET SOCKET
 *
 * Joins the virtio-net cards of two guests, queue to queue, as their vhost-user back end. QEMU's
 * own sockets have one queue only, and a tap would put the frames on the host's network stack.
 * The cable has no offloads and loses nothing: a frame waits until the other guest has a buffer.
 */
#include <err.h>
#include <linux/vhost_types.h>
#include <linux/virtio_config.h>
#include <linux/virtio_net.h>
#include <linux/virtio_ring.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define QUEUE_PAIRS	2
#define RINGS		(2 * QUEUE_PAIRS)	/* the even ones receive */
#define WAITS		(1 + RINGS)		/* for an end's socket and its rings */
#define MAX_REGIONS	8
#define MAX_FRAME	65536

#define F_PROTOCOL_FEATURES	30
#define PROTOCOL_F_MQ		0
#define IS_REPLY		4
#define RING_INDEX		0xff

enum request {
	GET_FEATURES = 1,
	SET_MEM_TABLE = 5,
	SET_VRING_NUM = 8,
	SET_VRING_ADDR,
	SET_VRING_BASE,
	GET_VRING_BASE,
	SET_VRING_KICK,
	SET_VRING_CALL,
	GET_PROTOCOL_FEATURES = 15,
	GET_QUEUE_NUM = 17,
	REQUESTS
};

struct region {
	__u64 guest_address, size, qemu_address, offset;
};

struct memory_table {
	__u32 count, padding;
	struct region regions[MAX_REGIONS];
};

struct message {
	struct {
		__u32 request, flags, size;
	} header;
	union {
		__u64 number;
		struct vhost_vring_state state;
		struct vhost_vring_addr addresses;
		struct memory_table memory;
	};
	int fds[MAX_REGIONS];
};

struct ring {
	struct vring vring;
	__u16 next;			/* to take from the available ring */
	int kick;			/* 0 while the ring is stopped */
	int call;
};

struct end {
	int socket;
	bool connected;
	struct memory_table memory;
	char *maps[MAX_REGIONS];
	struct ring rings[RINGS];
};

static struct end ends[2];

/* The rings are given by QEMU's addresses, and the buffers by the guest's. */
static void *locate(const struct end *end, __u64 address, __u64 size, bool of_qemu)
{
	for (__u32 i = 0; i < end->memory.count; i++) {
		const struct region *region = &end->memory.regions[i];
		__u64 at = address - (of_qemu ? region->qemu_address : region->guest_address);

		if (at < region->size && size <= region->size - at)
			return end->maps[i] + region->offset + at;
	}
	errx(1, "%#jx is not in the guest's memory", (uintmax_t)address);
}

static struct ring *ring_at(struct end *end, unsigned int index)
{
	if (index >= RINGS)
		errx(1, "there is no ring %u", index);
	return &end->rings[index];
}

static void reply(const struct end *end, struct message *message, __u64 number)
{
	struct iovec parts[] = {
		{ &message->header, sizeof(message->header) }, { &number, sizeof(number) },
	};
	const struct msghdr whole = { .msg_iov = parts, .msg_iovlen = 2 };

	message->header.flags |= IS_REPLY;
	message->header.size = sizeof(number);
	if (sendmsg(end->socket, &whole, 0) < 0)
		err(1, "cannot answer QEMU");
}

static void replace_fd(int *fd, int new)
{
	if (*fd)
		close(*fd);
	*fd = new;
}

static void get_features(struct end *end, struct message *message)
{
	reply(end, message, 1ULL << VIRTIO_F_VERSION_1 | 1ULL << VIRTIO_NET_F_MQ |
	      1ULL << F_PROTOCOL_FEATURES);
}

static void get_protocol_features(struct end *end, struct message *message)
{
	reply(end, message, 1ULL << PROTOCOL_F_MQ);
}

static void get_queue_num(struct end *end, struct message *message)
{
	reply(end, message, QUEUE_PAIRS);
}

/* An earlier table stays mapped, since a running ring points into it. */
static void set_mem_table(struct end *end, struct message *message)
{
	end->memory = message->memory;
	for (__u32 i = 0; i < end->memory.count; i++) {
		const struct region *region = &end->memory.regions[i];

		end->maps[i] = mmap(NULL, region->offset + region->size, PROT_READ | PROT_WRITE,
				    MAP_SHARED, message->fds[i], 0);
		if (end->maps[i] == MAP_FAILED)
			err(1, "cannot map the guest's memory");
	}
}

static void set_vring_num(struct end *end, struct message *message)
{
	ring_at(end, message->state.index)->vring.num = message->state.num;
}

static void set_vring_addr(struct end *end, struct message *message)
{
	struct vring *vring = &ring_at(end, message->addresses.index)->vring;

	vring->desc = locate(end, message->addresses.desc_user_addr, 1, true);
	vring->avail = locate(end, message->addresses.avail_user_addr, 1, true);
	vring->used = locate(end, message->addresses.used_user_addr, 1, true);
}

static void set_vring_base(struct end *end, struct message *message)
{
	ring_at(end, message->state.index)->next = message->state.num;
}

static void get_vring_base(struct end *end, struct message *message)
{
	struct ring *ring = ring_at(end, message->state.index);

	replace_fd(&ring->kick, 0);
	message->state.num = ring->next;
	reply(end, message, message->number);
}

static void set_vring_kick(struct end *end, struct message *message)
{
	replace_fd(&ring_at(end, message->number & RING_INDEX)->kick, message->fds[0]);
	message->fds[0] = 0;
}

static void set_vring_call(struct end *end, struct message *message)
{
	replace_fd(&ring_at(end, message->number & RING_INDEX)->call, message->fds[0]);
	message->fds[0] = 0;
}

/* The other requests need neither an action nor an answer. */
static void (*const handlers[REQUESTS])(struct end *end, struct message *message) = {
	[GET_FEATURES]		= get_features,
	[SET_MEM_TABLE]		= set_mem_table,
	[SET_VRING_NUM]		= set_vring_num,
	[SET_VRING_ADDR]	= set_vring_addr,
	[SET_VRING_BASE]	= set_vring_base,
	[GET_VRING_BASE]	= get_vring_base,
	[SET_VRING_KICK]	= set_vring_kick,
	[SET_VRING_CALL]	= set_vring_call,
	[GET_PROTOCOL_FEATURES]	= get_protocol_features,
	[GET_QUEUE_NUM]		= get_queue_num,
};

/* The cable ends with either guest. */
static void take_message(struct end *end)
{
	struct message message = {};
	char control[CMSG_SPACE(sizeof(message.fds))];
	struct msghdr msg = {
		.msg_iov = &(struct iovec){ &message.header, sizeof(message.header) },
		.msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof(control),
	};
	const struct cmsghdr *rights;
	__u32 size;

	if (recvmsg(end->socket, &msg, MSG_WAITALL) != sizeof(message.header))
		exit(0);
	rights = CMSG_FIRSTHDR(&msg);
	if (rights)
		memcpy(message.fds, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
	size = message.header.size;
	if (size > sizeof(message.memory) ||
	    (size && recv(end->socket, &message.memory, size, MSG_WAITALL) != size))
		errx(1, "cannot read request %u", message.header.request);
	if (message.header.request < REQUESTS && handlers[message.header.request])
		handlers[message.header.request](end, &message);
	for (int i = 0; i < MAX_REGIONS; i++)
		replace_fd(&message.fds[i], 0);
}

static bool has_buffer(const struct ring *ring)
{
	return ring->kick &&
	       __atomic_load_n(&ring->vring.avail->idx, __ATOMIC_ACQUIRE) != ring->next;
}

/* Reads the ring's next buffer into @frame, or writes that to it. Returns the bytes copied. */
static size_t use_buffer(const struct end *end, struct ring *ring, char *frame, size_t size,
			 bool write)
{
	const struct vring *vring = &ring->vring;
	__u16 slot = ring->next++ % vring->num, head = vring->avail->ring[slot];
	struct vring_desc desc = { .flags = VRING_DESC_F_NEXT, .next = head };
	size_t done = 0;

	for (unsigned int i = 0; i < vring->num && (desc.flags & VRING_DESC_F_NEXT); i++) {
		size_t piece;
		char *bytes;

		desc = vring->desc[desc.next % vring->num];
		piece = MIN(desc.len, size - done);
		bytes = locate(end, desc.addr, piece, false);
		memcpy(write ? bytes : frame + done, write ? frame + done : bytes, piece);
		done += piece;
	}
	vring->used->ring[slot] = (struct vring_used_elem){ head, write ? done : 0 };
	__atomic_store_n(&vring->used->idx, ring->next, __ATOMIC_RELEASE);
	return done;
}

static void interrupt(const struct ring *ring)
{
	/* Either we see that the guest wants it again, or the guest sees what we have used. */
	atomic_thread_fence(memory_order_seq_cst);
	if (ring->call && !(ring->vring.avail->flags & VRING_AVAIL_F_NO_INTERRUPT))
		eventfd_write(ring->call, 1);
}

/* Like any back end it wants no kicks while it is at work, each of which costs the guest dearly. */
static void want_kicks(const struct ring *ring, bool wanted)
{
	ring->vring.used->flags = wanted ? 0 : VRING_USED_F_NO_NOTIFY;
	/* Either we see the guest's next buffer, or the guest sees that it has to kick. */
	atomic_thread_fence(memory_order_seq_cst);
}

static void carry(struct end *from, struct end *to, int pair)
{
	struct ring *out = &from->rings[2 * pair + 1], *in = &to->rings[2 * pair];
	static char frame[MAX_FRAME];

	while (has_buffer(out) && has_buffer(in)) {
		want_kicks(out, false);
		for (int i = in->vring.num; i && has_buffer(out) && has_buffer(in); i--) {
			size_t size = use_buffer(from, out, frame, sizeof(frame), false);

			use_buffer(to, in, frame, size, true);
		}
		interrupt(in);
		interrupt(out);
		want_kicks(out, true);
	}
}

static int listen_on(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	if (!memccpy(address.sun_path, path, 0, sizeof(address.sun_path)))
		errx(1, "%s is too long for a socket", path);
	if (bind(fd, &address, sizeof(address)) || listen(fd, 1))
		err(1, "cannot listen on %s", path);
	return fd;
}

static void list_waits(const struct end *end, struct pollfd *waits)
{
	waits[0] = (struct pollfd){ end->socket, POLLIN };
	for (int i = 0; i < RINGS; i++)
		waits[1 + i] = (struct pollfd){ end->rings[i].kick ?: -1, POLLIN };
}

static void serve(struct end *end, const struct pollfd *waits)
{
	eventfd_t kicks;

	for (int i = 0; i < RINGS; i++) {
		if (waits[1 + i].revents)
			eventfd_read(end->rings[i].kick, &kicks);
	}
	if (!waits[0].revents)
		return;
	if (end->connected)
		take_message(end);
	else
		replace_fd(&end->socket, accept(end->socket, NULL, NULL));
	end->connected = true;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: cable SOCKET SOCKET");
	for (int e = 0; e < 2; e++)
		ends[e].socket = listen_on(argv[1 + e]);

	for (;;) {
		struct pollfd waits[2 * WAITS];

		for (int e = 0; e < 2; e++)
			list_waits(&ends[e], &waits[e * WAITS]);
		if (poll(waits, 2 * WAITS, -1) < 0)
			err(1, "poll");
		for (int e = 0; e < 2; e++)
			serve(&ends[e], &waits[e * WAITS]);
		for (int pair = 0; pair < QUEUE_PAIRS; pair++) {
			carry(&ends[0], &ends[1], pair);
			carry(&ends[1], &ends[0], pair);
		}
	}
}
