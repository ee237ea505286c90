/* SPDX-License-Identifier: MIT */
#ifndef FABRIC_LACKING_H
#define FABRIC_LACKING_H

#include <rdma/fi_atomic.h>
#include <rdma/fi_collective.h>

extern struct fi_ops_atomic atomic_ops;
extern struct fi_ops_collective collective_ops;

#endif
