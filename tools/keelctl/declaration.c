// SPDX-License-Identifier: GPL-2.0
/*
 * A line declares one device, in any of these forms:
 *
 *	r0 rxe eth0
 *	r0 type rxe netdev eth0
 *	rdma link add r0 type rxe netdev eth0
 */

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "declaration.h"
#include "link.h"
#include "output.h"
#include "text.h"

#define ALTNAME_SIZE	128

enum field { NAME, TYPE, IFNAME, FIELDS };

/* A word that begins with $ is the next field, and any other stands for itself. */
static const char *const forms[][9] = {
	{ "$name", "$type", "$ifname" },
	{ "$name", "type", "$type", "netdev", "$ifname" },
	{ "rdma", "link", "add", "$name", "type", "$type", "netdev", "$ifname" },
};

struct reader {
	const char *path;
	struct declarations all;
};

static bool match_form(const char *const *form, char **words, char **fields)
{
	for (; *form && *words; form++, words++) {
		if (**form == '$')
			*fields++ = *words;
		else if (strcasecmp(*form, *words))
			return false;
	}
	return !*form && !*words;
}

/* A quoted name would be a legal one, and its device would wait for an interface for ever. */
static char *fault_of_name(const char *word, const char *what, size_t size, const char *banned)
{
	static const char *const quotes[] = { "\"", "'", "\u2018", "\u2019", "\u201c", "\u201d" };

	if (strlen(word) >= size)
		return sentence("\"%.20s...\" is longer than the %zu bytes of %s name", word,
				size - 1, what);
	for (size_t i = 0; i < ARRAY_SIZE(quotes); i++) {
		if (strstr(word, quotes[i]))
			return sentence("%s has a quotation mark: write names bare", word);
	}
	for (const char *c = word; *c; c++) {
		if (iscntrl((unsigned char)*c) || strchr(banned, *c))
			return sentence("\"%s\" has a \"%c\", which %s name cannot", word, *c,
					what);
	}
	if (!strcmp(word, ".") || !strcmp(word, ".."))
		return sentence("\"%s\" cannot be %s name", word, what);
	return NULL;
}

static char *fault_of_line(char **words, char **fields)
{
	size_t form = 0;

	if (!words)
		return sentence(ZERO_BYTE_FAULT);
	while (!match_form(forms[form], words, fields)) {
		if (++form == ARRAY_SIZE(forms))
			return sentence("a line has a name, a type and an interface, as in \"%s\"",
					"r0 rxe eth0");
	}
	if (!link_type(fields[TYPE]))
		return sentence("the type is rxe or siw, and not \"%.60s\"", fields[TYPE]);
	return fault_of_name(fields[NAME], "a device's", LINK_NAME_SIZE, "/%;") ?:
	       fault_of_name(fields[IFNAME], "an interface's", ALTNAME_SIZE, "/:;");
}

/* An earlier line with the same name, or with the same type and interface. */
static const struct declaration *find_rival(const struct declarations *all, char **fields)
{
	for (const struct declaration *old = all->list; old < all->list + all->count; old++) {
		if (!old->fault && (!strcmp(old->name, fields[NAME]) ||
				    (old->type == link_type(fields[TYPE]) &&
				     !strcmp(old->ifname, fields[IFNAME]))))
			return old;
	}
	return NULL;
}

static struct declaration *append(struct declarations *all, char *place, char *fault)
{
	all->list = checked(reallocarray(all->list, all->count + 1, sizeof(*all->list)));
	all->list[all->count] = (struct declaration){ .place = place, .fault = fault };
	return &all->list[all->count++];
}

static void read_declaration(const struct line *line, void *arg)
{
	char *fields[FIELDS], *fault = fault_of_line(line->words, fields);
	struct reader *reader = arg;
	const struct declaration *rival = fault ? NULL : find_rival(&reader->all, fields);
	struct declaration *new;

	if (rival) {
		/* A script that appends its line may run twice. */
		if (!strcmp(rival->name, fields[NAME]) && rival->type == link_type(fields[TYPE]) &&
		    !strcmp(rival->ifname, fields[IFNAME]))
			return;
		fault = sentence("%s already declares %s, of type %s on %s", rival->place,
				 rival->name, rival->type, rival->ifname);
	}
	new = append(&reader->all, sentence("%s:%u", reader->path, line->number), fault);
	if (fault)
		return;
	new->name = checked(strdup(fields[NAME]));
	new->type = link_type(fields[TYPE]);
	new->ifname = checked(strdup(fields[IFNAME]));
}

struct declarations read_declarations(const char *path)
{
	struct reader reader = { .path = path ?: DECLARATIONS_FILE };
	int err = read_text(reader.path, read_declaration, &reader);

	if (err && (path || err != ENOENT))
		append(&reader.all, sentence("%s", reader.path), sentence("%s", strerror(err)));
	return reader.all;
}
