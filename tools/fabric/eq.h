/* SPDX-License-Identifier: MIT */
#ifndef FABRIC_EQ_H
#define FABRIC_EQ_H

#include <rdma/fi_eq.h>

int eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **result,
	    void *context);

#endif
