/* SPDX-License-Identifier: MIT */
/* A domain is this process's membership of the job. */
#ifndef FABRIC_DOMAIN_H
#define FABRIC_DOMAIN_H

#include <pthread.h>
#include <rdma/fi_domain.h>

#include "job.h"
#include "provider.h"

TAILQ_HEAD(endpoints, endpoint);

struct fabric {
	struct fid_fabric fid;
	unsigned int children;			/* atomic */
};

struct domain {
	struct fid_domain fid;
	struct fabric *fabric;
	struct job job;
	struct ibv_comp_channel *channel;	/* of all its endpoints */

	pthread_mutex_t lock;			/* the rest, and every object of the domain */
	unsigned int children;
	struct endpoints endpoints;		/* those that are enabled */
};

static inline struct domain *to_domain(struct fid *fid)
{
	return container_of(fid, struct domain, fid.fid);
}

static inline struct domain *domain_lock(struct domain *domain)
{
	pthread_mutex_lock(&domain->lock);
	return domain;
}

static inline void domain_unlock(struct domain **domain)
{
	pthread_mutex_unlock(&(*domain)->lock);
}

/* Holds the lock until the end of the block. */
#define guard_domain(which) \
	struct domain *held __attribute((cleanup(domain_unlock))) = domain_lock(which)

int domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **result,
		void *context);

#endif
