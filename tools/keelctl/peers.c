// SPDX-License-Identifier: GPL-2.0
/*
 * The peers file, which people type. A peer is an address, and then on the same line
 * perhaps its QP number, which is otherwise its index.
 */

#include <arpa/inet.h>
#include <ctype.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <keel/job.h>

#include "output.h"
#include "peers.h"
#include "text.h"

struct reader {
	struct peers peers;
	unsigned int room;
	unsigned int line;
	bool takes_qpn;		/* the last word of this line was an address */
};

static __noreturn void reject(const struct reader *reader, const char *word, const char *problem)
{
	die(STATUS_USAGE, "%s:%u: \"%.60s\" %s", reader->peers.path, reader->line, word, problem);
}

/* Leading zeros do not mean octal. */
static void read_qpn(struct reader *reader, const char *word)
{
	bool hex = !strncasecmp(word, "0x", 2);
	char *end;
	unsigned long long qpn = strtoull(word, &end, hex ? 16 : 10);

	if (!isdigit((unsigned char)*word) || *end)
		reject(reader, word, "is neither an IP address nor a QP number");
	if (!reader->takes_qpn)
		reject(reader, word, "is a QP number that follows no address");
	if (qpn > KEEL_RU_MAX_QPN)
		reject(reader, word, "is more than the 24 bits of a QP number hold");
	reader->peers.list[reader->peers.count - 1].qpn = qpn;
	reader->takes_qpn = false;
}

static struct address read_address(const struct reader *reader, char *word)
{
	struct address address = { .bytes.s6_addr = { [10] = 0xff, 0xff } };
	char *interface = strchr(word, '%');

	if (interface)
		*interface++ = '\0';
	if (!inet_pton(AF_INET, word, &address.bytes.s6_addr[12]) &&
	    !inet_pton(AF_INET6, word, &address.bytes))
		reject(reader, word, "is not an IP address");
	if (IN6_IS_ADDR_LINKLOCAL(&address.bytes) != !!interface)
		reject(reader, word, interface ? "is not link-local, so it takes no interface" :
						 "is link-local, so it needs a %INTERFACE");
	if (interface) {
		address.scope = if_nametoindex(interface);
		if (!address.scope)
			reject(reader, interface, "is not an interface");
	}
	return address;
}

static void add_peer(struct reader *reader, char *word)
{
	struct peers *peers = &reader->peers;

	if (peers->count > KEEL_RU_MAX_QPN)
		reject(reader, word, "is one peer too many");
	if (peers->count == reader->room) {
		reader->room = 2 * reader->room ?: 64;
		peers->list = checked(reallocarray(peers->list, reader->room, sizeof(struct peer)));
	}
	peers->list[peers->count] =
		(struct peer){ read_address(reader, word), peers->count, reader->line };
	peers->count++;
	reader->takes_qpn = true;
}

static void read_peer_line(unsigned int line, char **words, void *arg)
{
	struct reader *reader = arg;

	reader->line = line;
	reader->takes_qpn = false;
	if (!words)
		die(STATUS_USAGE, "%s:%u: " ZERO_BYTE_FAULT, reader->peers.path, line);
	for (; *words; words++) {
		if (strpbrk(*words, ".:"))
			add_peer(reader, *words);
		else
			read_qpn(reader, *words);
	}
}

struct peers read_peers(const char *path)
{
	struct reader reader = { .peers.path = path };
	int err = read_text(path, CR_IS_SPACE, read_peer_line, &reader);

	if (err)
		die(STATUS_USAGE, "%s: %s", path, strerror(err));
	if (!reader.peers.count)
		die(STATUS_USAGE, "%s: there is no peer in it", path);
	return reader.peers;
}
