/* SPDX-License-Identifier: MIT */
#ifndef FABRIC_INFO_H
#define FABRIC_INFO_H

#include <rdma/fabric.h>

int info_get(uint32_t version, const char *node, const char *service, uint64_t flags,
	     const struct fi_info *hints, struct fi_info **result);

#endif
