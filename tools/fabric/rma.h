/* SPDX-License-Identifier: MIT */
#ifndef FABRIC_RMA_H
#define FABRIC_RMA_H

#include <rdma/fi_rma.h>

extern struct fi_ops_rma rma_ops;

#endif
