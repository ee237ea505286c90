/* SPDX-License-Identifier: MIT */
/* A completion queue is a list of operations that are over. */
#ifndef FABRIC_CQ_H
#define FABRIC_CQ_H

#include "op.h"

struct cq {
	struct fid_cq fid;
	struct domain *domain;
	struct ops entries;
	size_t entry_size;
	unsigned int bindings;
	unsigned int sleepers;
	int wake_fd;			/* an eventfd, or -1 if it cannot be waited on */
	bool signalled;
	char error_text[ERROR_TEXT_SIZE];
};

int cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **result,
	    void *context);

#endif
