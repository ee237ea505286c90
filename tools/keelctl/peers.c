// SPDX-License-Identifier: GPL-2.0
/*
 * The peers file, which people type, and which may be an MPI hostfile. A host is an address or a
 * name. A QP number and settings may follow on its line. It is one peer for each of its slots, with
 * QP numbers that go up from the one given, and are otherwise the peers' indexes.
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

/* What a job's table can hold. */
#define MAX_PEERS	1048576U

#define DIGITS		"0123456789"
#define UNSET		UINT32_MAX

enum setting { QPN, SLOTS, MAX_SLOTS, SETTINGS, IGNORED };

/* Open MPI's keywords. In each of them a dash is as good as an underscore. */
static const struct {
	const char *keyword;
	enum setting setting;
} keywords[] = {
	{ "slots", SLOTS }, { "count", SLOTS }, { "cpu", SLOTS },
	{ "max_slots", MAX_SLOTS }, { "slots_max", MAX_SLOTS },
	{ "max_count", MAX_SLOTS }, { "count_max", MAX_SLOTS },
	{ "max_cpu", MAX_SLOTS }, { "cpu_max", MAX_SLOTS },
	{ "username", IGNORED }, { "user_name", IGNORED }, { "port", IGNORED },
};

struct reader {
	struct peers peers;
	unsigned int room;
	unsigned int line;

	/* The host that is being read, if its line is not 0. */
	struct peer host;
	unsigned int settings[SETTINGS];
};

static __noreturn void reject(const struct reader *reader, const char *word, const char *problem)
{
	die(STATUS_USAGE, "%s:%u: \"%.60s\" %s", reader->peers.path, reader->line, word, problem);
}

static void finish_host(struct reader *reader)
{
	const unsigned int *settings = reader->settings;
	struct peers *peers = &reader->peers;
	struct peer peer = reader->host;
	unsigned int slots = settings[SLOTS];

	if (!peer.line)
		return;
	if (slots == UNSET)
		slots = settings[MAX_SLOTS] == UNSET ? 1 : settings[MAX_SLOTS];
	peer.qpn = settings[QPN] == UNSET ? peers->count : settings[QPN];
	if (slots > MAX_PEERS - peers->count)
		die(STATUS_USAGE, "%s:%u: a job has at most %u peers", peers->path, peer.line,
		    MAX_PEERS);
	if (peer.qpn + slots > KEEL_RU_MAX_QPN + 1)
		die(STATUS_USAGE, "%s:%u: the QP numbers of these slots need more than 24 bits",
		    peers->path, peer.line);

	if (peers->count + slots > reader->room) {
		reader->room = 2 * (peers->count + slots);
		peers->list = checked(reallocarray(peers->list, reader->room, sizeof(peer)));
	}
	for (; slots; slots--, peer.qpn++)
		peers->list[peers->count++] = peer;
	reader->host.line = 0;
}

/* Leading zeros do not mean octal. False if it is no number. */
static bool parse_number(const char *word, unsigned long long *number)
{
	char *end;

	*number = strtoull(word, &end, strncasecmp(word, "0x", 2) ? 10 : 16);
	return isdigit((unsigned char)*word) && !*end;
}

static void set_qpn(struct reader *reader, const char *word, unsigned long long qpn)
{
	if (!reader->host.line || reader->settings[QPN] != UNSET)
		reject(reader, word, "is a QP number that follows no address");
	if (qpn > KEEL_RU_MAX_QPN)
		reject(reader, word, "is more than the 24 bits of a QP number hold");
	reader->settings[QPN] = qpn;
}

static enum setting find_setting(const struct reader *reader, char *keyword)
{
	for (char *dash = keyword; (dash = strchr(dash, '-'));)
		*dash = '_';
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		if (!strcasecmp(keyword, keywords[i].keyword))
			return keywords[i].setting;
	}
	reject(reader, keyword, "is not a setting; write \"slots=N\"");
}

/* Spaces may stand on either side of the sign. Returns the last word that it has used. */
static char **read_setting(struct reader *reader, char **words)
{
	char *keyword = *words, *value = strchr(*words, '=') ?: *++words;
	unsigned long long number;
	enum setting setting;

	*value++ = '\0';
	if (!*value && words[1])
		value = *++words;
	setting = find_setting(reader, keyword);
	if (!reader->host.line)
		reject(reader, keyword, "is a setting that follows no host");
	if (setting == IGNORED)
		return words;
	if (reader->settings[setting] != UNSET)
		reject(reader, keyword, "is given twice for one host");
	if (!parse_number(value, &number))
		reject(reader, value, "is not a number of slots");
	reader->settings[setting] = number > MAX_PEERS ? MAX_PEERS + 1 : number;
	return words;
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

/* The C library would take "10.1" or "0x7f.1" for an address, and a typing error for a name. */
static bool is_meant_as_address(const char *word)
{
	return strpbrk(word, ":%") || (strchr(word, '.') && !word[strspn(word, DIGITS ".")]) ||
	       inet_aton(word, NULL);
}

static const char *read_name(const struct reader *reader, const char *word)
{
	bool valid = isalnum((unsigned char)*word);

	for (const char *c = word; *c; c++)
		valid &= isalnum((unsigned char)*c) || strchr("-_.", *c);
	if (!valid)
		reject(reader, word, "is not an IP address, a host name or a QP number");
	return checked(strdup(word));
}

/* A hostfile may name the user to log in as. */
static void start_host(struct reader *reader, char *word)
{
	char *at = strchr(word, '@');

	finish_host(reader);
	if (at && !strchr(word, '%'))
		word = at + 1;
	reader->host = (struct peer){ .line = reader->line };
	if (is_meant_as_address(word))
		reader->host.address = read_address(reader, word);
	else
		reader->host.name = read_name(reader, word);
	for (int i = 0; i < SETTINGS; i++)
		reader->settings[i] = UNSET;
}

static bool begins_setting(char **words)
{
	return !strchr(*words, '%') && (strchr(*words, '=') || (words[1] && *words[1] == '='));
}

static void read_peer_line(const struct line *line, void *arg)
{
	struct reader *reader = arg;
	unsigned long long number;

	/* In version 1 of the format a bare CR may part an address from its QP number. */
	if (!line->after_cr)
		finish_host(reader);
	reader->line = line->number;
	if (!line->words)
		die(STATUS_USAGE, "%s:%u: " ZERO_BYTE_FAULT, reader->peers.path, reader->line);
	for (char **words = line->words; *words && strncmp(*words, "//", 2); words++) {
		if (begins_setting(words))
			words = read_setting(reader, words);
		else if (parse_number(*words, &number))
			set_qpn(reader, *words, number);
		else
			start_host(reader, *words);
	}
}

struct peers read_peers(const char *path)
{
	struct reader reader = { .peers.path = path };
	int err = read_text(path, read_peer_line, &reader);

	if (err)
		die(STATUS_USAGE, "%s: %s", path, strerror(err));
	finish_host(&reader);
	if (!reader.peers.count)
		die(STATUS_USAGE, "%s: there is no peer in it", path);
	return reader.peers;
}

static int compare_targets(const struct peer *a, const struct peer *b)
{
	return memcmp(&a->address, &b->address, sizeof(a->address)) ?: (int)a->qpn - (int)b->qpn;
}

static int compare_peers(const void *left, const void *right)
{
	const struct peer *a = left, *b = right;

	return compare_targets(a, b) ?: (a->line > b->line) - (a->line < b->line);
}

/* Two such entries would be one QP, and its rank would get the messages of both. */
void refuse_duplicates(const struct peers *peers)
{
	struct peer *sorted = checked(calloc(peers->count, sizeof(*sorted)));
	char text[INET6_ADDRSTRLEN];

	memcpy(sorted, peers->list, peers->count * sizeof(*sorted));
	qsort(sorted, peers->count, sizeof(*sorted), compare_peers);
	for (const struct peer *peer = sorted + 1; peer < sorted + peers->count; peer++) {
		if (!compare_targets(peer - 1, peer))
			die(STATUS_USAGE, "%s:%u: QP %u at %s is already the peer of line %u",
			    peers->path, peer->line, peer->qpn,
			    format_address(&peer->address.bytes, text), peer[-1].line);
	}
	free(sorted);
}
