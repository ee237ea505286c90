// SPDX-License-Identifier: GPL-2.0

#include <stdlib.h>
#include <string.h>

#include "casualty.h"
#include "file.h"
#include "link.h"
#include "output.h"
#include "role.h"

#define PORT_ACTIVE	4

/* Until its disk is opened such a connection holds no module, and unloading would drop it. */
static const struct connection_kind {
	const char *class;
	const char *attribute;
	const char *value;
} connection_kinds[] = {
	{ .class = "/sys/class/nvme",		.attribute = "transport",	.value = "rdma" },
	{ .class = "/sys/class/scsi_host",	.attribute = "proc_name",	.value = "ib_srp" },
};

struct connections {
	const struct connection_kind *kind;
	struct modules names;
};

static void note_connection(const char *name, void *arg)
{
	struct connections *found = arg;
	char *value = read_line("%s/%s/%s", found->kind->class, name, found->kind->attribute);

	if (!strcmp(value, found->kind->value))
		modules_add(&found->names, name);
	free(value);
}

static struct modules find_connections(const struct modules *loaded)
{
	struct connections found = {};

	for (size_t i = 0; loaded->count && i < ARRAY_SIZE(connection_kinds); i++) {
		found.kind = &connection_kinds[i];
		visit_names(note_connection, &found, "%s", found.kind->class);
	}
	return found.names;
}

const char *find_user(const struct modules *loaded)
{
	struct modules connections = find_connections(loaded);

	if (connections.count)
		return connections.names[0];
	for (size_t i = 0; i < loaded->count; i++) {
		if (module_is_busy(loaded->names[i]))
			return loaded->names[i];
	}
	return NULL;
}

struct survey {
	const bool *chosen;
	struct links links;
	const char *device;
	bool busy;
};

static void name_casualty(struct survey *survey, const char *kind, const char *name,
			  const char *state, bool busy)
{
	put_string("stops", kind);
	put_string("name", name);
	put_string("state", busy ? "in_use" : state);
	end_record();
	survey->busy |= busy;
}

static bool is_chosen_card(const struct survey *survey)
{
	char *link = sentence(DEVICES "/%s/device/driver/module", survey->device);
	char *driver = realpath(link, NULL);
	bool found = false;

	for (int card = 0; driver && card < CARDS; card++) {
		if (!strcmp(basename(driver), card_modules[card].ethernet))
			found = survey->chosen[card];
	}
	free(driver);
	free(link);
	return found;
}

/*
 * The kernel's users of a fabric, such as IPoIB, hold no module: so a live port is in use.
 * A software device is carried over, and a chosen card gets Keel's provider.
 */
static void survey_port(const char *port, void *arg)
{
	struct survey *survey = arg;
	char *layer = read_line(DEVICES "/%s/ports/%s/link_layer", survey->device, port);
	long state = read_number(DEVICES "/%s/ports/%s/state", survey->device, port);
	const struct link *link = link_named(&survey->links, survey->device);
	char *name = sentence("%s/%s", survey->device, port);

	if (!strcmp(layer, "InfiniBand"))
		name_casualty(survey, "infiniband_port", name, "idle", state == PORT_ACTIVE);
	else if ((!link || !link->type) && !is_chosen_card(survey))
		name_casualty(survey, "port", name, "idle", false);
	free(name);
	free(layer);
}

static void survey_device(const char *device, void *arg)
{
	((struct survey *)arg)->device = device;
	visit_names(survey_port, arg, DEVICES "/%s/ports", device);
}

static bool stops(const char *module, bool has_facade)
{
	return role_of(module) == ROLE_STOPS || (role_of(module) == ROLE_CONSUMER && !has_facade);
}

bool name_casualties(const struct modules *loaded, const struct modules *installed,
		     const bool *chosen)
{
	struct modules connections = find_connections(loaded);
	bool has_facade = installed_over(KEEL_FACADE).count;
	struct survey survey = { .chosen = chosen };

	if (loaded->count) {
		survey.links = read_links();
		visit_names(survey_device, &survey, DEVICES);
		free(survey.links.list);
	}
	for (size_t i = 0; i < connections.count; i++)
		name_casualty(&survey, "connection", connections.names[i], NULL, true);
	for (size_t i = 0; i < loaded->count; i++) {
		bool busy = module_is_busy(loaded->names[i]);

		if (busy || stops(loaded->names[i], has_facade))
			name_casualty(&survey, "module", loaded->names[i], "loaded", busy);
	}
	for (size_t i = 0; i < installed->count; i++) {
		const char *name = installed->names[i];

		if (!modules_have(loaded, name) && stops(name, has_facade))
			name_casualty(&survey, "module", name, "installed", false);
	}
	return survey.busy;
}
