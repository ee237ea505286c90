/* SPDX-License-Identifier: MIT */
/* An address vector, of either type, is an array. The job's table has the rest of each address. */
#ifndef FABRIC_AV_H
#define FABRIC_AV_H

#include "domain.h"

struct address {
	uint32_t index;
	uint32_t epoch;			/* 0 in a slot that is free */
};

struct av {
	struct fid_av fid;
	struct domain *domain;
	struct address *slots;
	size_t size;
	size_t first_free;		/* no slot before it is free */
	unsigned int endpoints;
};

static inline struct address *av_find(const struct av *av, fi_addr_t addr)
{
	return addr < av->size && av->slots[addr].epoch ? &av->slots[addr] : NULL;
}

int av_copy_name(const struct name *name, void *addr, size_t *addrlen);
int av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **result,
	    void *context);

#endif
