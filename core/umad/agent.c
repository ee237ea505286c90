// SPDX-License-Identifier: GPL-2.0
/* Agents: who sends MADs through a file, and which requests each one serves. */

#include <linux/slab.h>
#include <net/net_namespace.h>

#include "file.h"

#define PORT_AGENTS		4096
#define MAX_CLASS		0x4f
#define MAX_CLASS_VERSION	0x82

static int check_service(struct umad_file *file, const struct umad_service *service)
{
	if (service->class == KEEL_MAD_CLASS_SUBNET || service->class > MAX_CLASS ||
	    service->class_version > MAX_CLASS_VERSION)
		return keel_refuse(-EINVAL, "QP 1 carries no MADs of class %#x and version %u",
				   service->class, service->class_version);
	if (umad_is_vendor_class(service->class) && (!service->oui || service->oui >> 24))
		return keel_refuse(-EINVAL, "class %#x is a vendor's, and needs an OUI of 24 bits",
				   service->class);
	if (service->class == KEEL_MAD_CLASS_CM && !bitmap_empty(service->methods, UMAD_METHODS))
		return keel_refuse(-EINVAL, "the connection manager serves class %#x itself",
				   service->class);
	if (umad_agent_serving(file->port, file->net->net_cookie, service))
		return keel_refuse(-EINVAL, "another agent serves such methods of class %#x on %s",
				   service->class, file->port->dev->name);
	return 0;
}

/* Returns the agent's id. */
int umad_agent_add(struct umad_file *file, const struct umad_service *service)
{
	struct umad_port *port = file->port;
	struct umad_agent *agent;
	int id = 0, err;

	lockdep_assert_held(&umad_lock);
	if (!keel_gate_is_open(&port->gate))
		return umad_refuse_gone(port, -EPIPE);
	err = check_service(file, service);
	if (err)
		return err;
	while (id < UMAD_FILE_AGENTS && file->agents[id])
		id++;
	if (id == UMAD_FILE_AGENTS)
		return keel_refuse(-ENOMEM, "an open umad file has at most %d agents", id);

	agent = kmalloc(sizeof(*agent), GFP_KERNEL_ACCOUNT);
	if (!agent)
		return keel_refuse(-ENOMEM, "no memory for an agent");
	*agent = (struct umad_agent){ .file = file, .id = id, .service = *service };
	err = xa_alloc_cyclic(&port->agents, &agent->number, agent, XA_LIMIT(1, PORT_AGENTS),
			      &port->next_agent, GFP_KERNEL_ACCOUNT);
	if (err < 0) {
		kfree(agent);
		if (err == -ENOMEM)
			return keel_refuse(err, "no memory for an agent");
		return keel_refuse(-ENOMEM, "%s has its limit of %d agents", port->dev->name,
				   PORT_AGENTS);
	}
	file->agents[id] = agent;
	return id;
}

/* What has come for it can still be read. */
void umad_agent_remove(struct umad_agent *agent)
{
	lockdep_assert_held(&umad_lock);
	umad_stop_awaiting(agent);
	xa_erase(&agent->file->port->agents, agent->number);
	agent->file->agents[agent->id] = NULL;
	kfree(agent);
}

void umad_agents_remove(struct umad_file *file)
{
	for (int id = 0; id < UMAD_FILE_AGENTS; id++) {
		if (file->agents[id])
			umad_agent_remove(file->agents[id]);
	}
}
