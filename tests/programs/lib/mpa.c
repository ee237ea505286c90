// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <netinet/tcp.h>

#include "mpa.h"

size_t encode_greeting(u8 *out, const char *key, u8 flags, u8 revision, u32 depths, u16 length)
{
	put_be(put_be(mempcpy(out, key, 16), flags << 24 | revision << 16 | length, 4), depths, 4);
	return GREETING_LEN + length;
}

void seal_fpdu(u8 *bytes, size_t size)
{
	put_be(bytes + size - 4, be32toh(crc32c(bytes, size - 4)), 4);
}

size_t encode_fpdu(const struct fpdu *f, u8 *out)
{
	u8 *p = put_be(put_be(out + 2, f->control, 2), f->stag, 4);

	p = f->control & TAGGED ? put_be(p, f->offset, 8) :
				  put_be(put_be(put_be(p, f->queue, 4), f->msn, 4), f->offset, 4);
	p = f->payload ? mempcpy(p, f->payload, f->length) : memset(p, 0, f->length) + f->length;
	put_be(out, p - out - 2, 2);
	while ((p - out) % 4)
		*p++ = 0;
	seal_fpdu(out, p + 4 - out);
	return p + 4 - out;
}

int dial(struct rdma_cm_id *listener)
{
	struct sockaddr *addr = address_of(&end_b, port_of(listener));
	int fd, on = 1;

	enter_netns(&end_a);
	fd = socket(addr->sa_family, SOCK_STREAM, 0);
	expect(!setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	expect(!connect(fd, addr, sizeof(struct sockaddr_in6)));
	return fd;
}
