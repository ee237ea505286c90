/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KEELCTL_DOCTOR_PORT_H
#define KEELCTL_DOCTOR_PORT_H

#include <infiniband/verbs.h>

#include "interface.h"
#include "link.h"

/* What this namespace has. */
struct network {
	struct interfaces interfaces;
	struct links links;
};

void check_port(const struct network *network, const struct link *link,
		struct ibv_context *context);

#endif
