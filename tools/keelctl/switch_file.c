// SPDX-License-Identifier: GPL-2.0
/*
 * SWITCH_FILE is a stored format, and every older one must stay readable.
 *
 * Format 1 refused ib_core and blacklisted every module over it. It has no FORMAT_LINE.
 * Format 2 loads keel_facade in place of ib_core, refuses only what cannot work on that,
 * and ends with ADDED_LINES. In both, a card is chosen unless its provider is blacklisted.
 *
 * One file serves every installed kernel, and so it does not depend on whether the
 * running one has keel_facade.
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file.h"
#include "module.h"
#include "output.h"
#include "switch_file.h"

#define BOOT_FILE	"/etc/modules-load.d/keel.conf"
#define SAVED		".saved"
#define HEADING		"# Written by \"keelctl enable\", and removed by \"keelctl disable\"."
#define FORMAT_LINE	"# Format %d"
#define ADDED_LINES	"# Lines that are added below this one are kept until then."
#define NETLINK_ALIAS	"net-pf-16-proto-20"
#define NOTICE		"echo 'Keel is enabled"
#define IF_INTREE	"if [ -e /sys/module/" INTREE_CORE " ]"
#define BLANKS		" \t\r"

#define REFUSE		NOTICE " in place of " INTREE_CORE ": see keelctl(8)' >&2; exit 1"

/*
 * Without the facade this still succeeds if Keel is there, and a consumer then fails for its
 * unknown symbols. systemd forgives that, but not an install command that fails: the units
 * of rdma-core that load modules would fail, and iwpmd with them.
 */
#define LOAD_FACADE	MODPROBE " " KEEL_FACADE " || { " NOTICE ", but " KEEL_FACADE \
			" does not load: see keelctl doctor' >&2; " MODPROBE " " KEEL_CORE "; }"

/* ib_core can be there all the same, from an older initramfs or after a switch that failed. */
static void put_install(FILE *out, const char *name, const char *command)
{
	fprintf(out, "install %s " IF_INTREE "; then %s -i %s $CMDLINE_OPTS; else %s; fi\n",
		name, MODPROBE, name, command);
}

/* An alias would be shorter, but would hide the in-tree provider even while ib_core is there. */
static void put_provider(FILE *out, const struct known_module *known)
{
	char *load = sentence(MODPROBE " %s", known->provider);

	put_install(out, known->name, load);
	fprintf(out, "remove %s " IF_INTREE "; then %s -ri %s; else %s -r %s; fi\n",
		known->name, MODPROBE, known->name, MODPROBE, known->provider);
	free(load);
}

static char *generate(const bool *chosen, const struct modules *intree)
{
	size_t size;
	char *text;
	FILE *out = checked(open_memstream(&text, &size));

	fprintf(out, HEADING "\n" FORMAT_LINE "\n", SWITCH_FORMAT);
	fputs("alias " NETLINK_ALIAS " " KEEL_CORE "\n"
	      "install " INTREE_CORE " " LOAD_FACADE "\n", out);
	for (const struct known_module *known = known_modules; known->name; known++) {
		/* The rest of the core depends on ib_core, whose command has done the work. */
		if (known->role == ROLE_CORE && strcmp(known->name, INTREE_CORE))
			put_install(out, known->name, "true");
		else if (known->role == ROLE_PROVIDER)
			put_provider(out, known);
	}
	for (size_t i = 0; i < intree->count; i++) {
		if (role_of(intree->names[i]) != ROLE_STOPS)
			continue;
		put_install(out, intree->names[i], REFUSE);
		/* So that udev and the boot pass over it, and do not fail. */
		fprintf(out, "blacklist %s\n", intree->names[i]);
	}
	for (int card = 0; card < CARDS; card++) {
		if (!chosen[card])
			fprintf(out, "blacklist %s\n", card_modules[card].provider);
	}
	fclose(out);
	return text;
}

struct parser {
	struct switch_file *file;
	struct modules intree;		/* and those of kernels that have been removed since */
	struct modules blacklisted;
	bool before_core;		/* between the install and blacklist lines of ib_core */
};

static bool take_blacklist(struct parser *parser, const char *name)
{
	for (int card = 0; card < CARDS; card++) {
		if (!strcmp(name, card_modules[card].provider)) {
			parser->file->chosen[card] = false;
			return true;
		}
	}
	/*
	 * These need ib_core only on some kernels. Format 1 then has them in the order of
	 * modules.dep, where file systems come before drivers.
	 */
	if (!parser->before_core && (!strcmp(name, "cifs") || !strcmp(name, "ksmbd")))
		return false;
	if (!strcmp(name, INTREE_CORE))
		parser->before_core = false;
	/* keelctl names a module once, so a second line is somebody's own wish. */
	if (modules_have(&parser->blacklisted, name))
		return false;
	modules_add(&parser->blacklisted, name);
	if (role_of(name) == ROLE_STOPS)
		return modules_have(&parser->intree, name);
	return parser->file->format == 1;
}

static bool take_directive(struct parser *parser, const char *verb, char *name, const char *rest)
{
	if (!strcmp(verb, "blacklist"))
		return take_blacklist(parser, canonical_name(name));
	if (!strcmp(verb, "alias"))
		return !strcmp(name, NETLINK_ALIAS);
	if (!strcmp(verb, "remove"))
		return strstr(rest, IF_INTREE);
	if (strcmp(verb, "install") || !(strstr(rest, NOTICE) || strstr(rest, IF_INTREE)))
		return false;
	modules_add(&parser->intree, name);
	parser->before_core = !strcmp(name, INTREE_CORE);
	return true;
}

/* Returns whether keelctl has written it. */
static bool take_line(struct parser *parser, const char *line)
{
	char *copy = checked(strdup(line)), *rest;
	char *verb = strtok_r(copy, BLANKS, &rest), *name = strtok_r(NULL, BLANKS, &rest);
	bool taken = !strncmp(line, HEADING, strlen(HEADING)) ||
		     sscanf(line, FORMAT_LINE, &parser->file->format) == 1 ||
		     (name && take_directive(parser, verb, name, rest));

	free(copy);
	return taken;
}

static void parse(struct switch_file *file)
{
	struct parser parser = { .file = file, .intree = installed_anywhere_over(INTREE_CORE) };
	char *copy = checked(strdup(file->text)), *rest = copy;
	bool is_below = false;
	size_t size;
	FILE *added = checked(open_memstream(&file->added, &size));

	while (rest && *rest) {
		char *line = strsep(&rest, "\n");

		if (is_below) {
			fprintf(added, "%s\n", line);
		} else if (!strncmp(line, ADDED_LINES, strlen(ADDED_LINES))) {
			is_below = true;
		} else if (!take_line(&parser, line)) {
			/* In a later format it may be keelctl's own, and must not take effect. */
			fprintf(added, "%s%s\n", file->format > SWITCH_FORMAT ? "# " : "", line);
		}
	}
	fclose(added);
	free(copy);
}

struct switch_file read_switch_file(void)
{
	struct switch_file file = { .text = read_file(SWITCH_FILE), .format = 1 };

	for (int card = 0; card < CARDS; card++)
		file.chosen[card] = true;
	if (file.text)
		parse(&file);
	return file;
}

static bool has_line(const char *text, const char *line)
{
	for (const char *at = text; (at = strstr(at, line)); at++) {
		if ((at == text || at[-1] == '\n') && strchr("\n", at[strlen(line)]))
			return true;
	}
	return false;
}

bool switch_file_is_complete(const struct switch_file *file)
{
	struct modules intree = installed_anywhere_over(INTREE_CORE);
	char *wanted = generate(file->chosen, &intree);
	bool complete = true;

	for (char *line = strtok(wanted, "\n"); line; line = strtok(NULL, "\n"))
		complete &= *line == '#' || has_line(file->text, line);
	free(wanted);
	return complete;
}

/* Whole or not at all. modprobe and the boot read only names that end in ".conf". */
static bool write_file(const char *path, const char *text)
{
	char draft[64];
	FILE *file;
	bool good;

	snprintf(draft, sizeof(draft), "%.*s", (int)(strrchr(path, '/') - path), path);
	mkdir(draft, 0755);
	snprintf(draft, sizeof(draft), "%s.new", path);
	file = fopen(draft, "we");
	good = file && fputs(text, file) >= 0 && !fflush(file) && !fsync(fileno(file)) &&
	       !rename(draft, path);
	if (!good) {
		complain("cannot write %s: %m", path);
		unlink(draft);
	}
	if (file)
		fclose(file);
	return good;
}

/* The lines of the file at @saved_path, unless @added has them already, and then @added. */
static char *with_saved(const char *saved_path, const char *added)
{
	char *saved = read_file(saved_path), *text;

	if (!saved && errno != ENOENT)
		die(STATUS_FAILED, "cannot read %s: %m", saved_path);
	if (saved && *saved && saved[strlen(saved) - 1] == '\n')
		saved[strlen(saved) - 1] = 0;
	if (saved && *saved && !has_line(added, saved))
		text = sentence("%s\n%s", saved, added);
	else
		text = sentence("%s", added);
	free(saved);
	return text;
}

/* Makes the file @own and then the added lines, with those that were saved. */
static bool update_file(const char *path, const char *own, const char *added)
{
	char *saved_path = sentence("%s" SAVED, path), *lines = with_saved(saved_path, added);
	char *text = sentence("%s%s", own, lines), *old = read_file(path);
	bool good = (old && !strcmp(old, text)) || write_file(path, text);

	if (good)
		unlink(saved_path);
	free(old);
	free(text);
	free(lines);
	free(saved_path);
	return good;
}

static char *added_to_boot_file(void)
{
	char *text = read_file(BOOT_FILE), *rest = text, *added;
	size_t size;
	FILE *out = checked(open_memstream(&added, &size));

	while (rest && *rest) {
		char *line = strsep(&rest, "\n");

		if (strcmp(line, HEADING) && strcmp(line, KEEL_CORE))
			fprintf(out, "%s\n", line);
	}
	fclose(out);
	free(text);
	return added;
}

bool write_switch_files(const bool *chosen)
{
	struct modules intree = installed_anywhere_over(INTREE_CORE);
	struct switch_file old = read_switch_file();
	char *generated, *own, *added;
	bool good;

	if (!old.text && errno != ENOENT)
		die(STATUS_FAILED, "cannot read " SWITCH_FILE ": %m");
	if (old.format > SWITCH_FORMAT)
		die(STATUS_FAILED, SWITCH_FILE " has format %d, of a later keelctl; %s", old.format,
		    "\"keelctl disable\" removes it");
	generated = generate(chosen, &intree);
	own = sentence("%s" ADDED_LINES "\n", generated);
	added = added_to_boot_file();
	good = update_file(SWITCH_FILE, own, old.added ?: "") &&
	       update_file(BOOT_FILE, HEADING "\n" KEEL_CORE "\n", added);
	free(added);
	free(own);
	free(generated);
	return good;
}

/* A full disk is not to prevent the switch, so the lines are then printed. */
static void save_added(const char *saved_path, const char *added)
{
	char *lines;

	if (!added || !added[strspn(added, BLANKS "\n")])
		return;
	lines = with_saved(saved_path, added);
	if (write_file(saved_path, lines))
		complain("the added lines are kept in %s until Keel is enabled again", saved_path);
	else
		fprintf(stderr, "keelctl: these added lines are not kept:\n%s", added);
	free(lines);
}

static void remove_file(const char *path)
{
	if (unlink(path) && errno != ENOENT)
		die(STATUS_FAILED, "cannot remove %s: %m", path);
}

void remove_switch_files(void)
{
	char *added = added_to_boot_file();

	save_added(BOOT_FILE SAVED, added);
	save_added(SWITCH_FILE SAVED, read_switch_file().added);
	free(added);
	remove_file(BOOT_FILE);
	remove_file(SWITCH_FILE);
}
