/* SPDX-License-Identifier: MIT */
/*
 * The libfabric provider "keel": reliable datagram endpoints on the RU QPs of a job.
 *
 * Calls between its files go down this list:
 *
 *   provider, info, domain, eq    finding the job, and the objects that hold the others
 *   endpoint, cq, msg, rma        what an application calls to move data
 *   lacking                       the calls that it cannot
 *   submit                        the checks that those calls share
 *   progress, failure             what the QP has completed; peers and jobs that have gone
 *   arrival, match, window        receiving: order, tags, and fetching long messages
 *   send, transfer, message       sending; RMA; a message that waits for its receive
 *   queue                         the QP and its buffers
 *   op, peer                      an operation until it is reported; what is known of a peer
 *   av, mr, job, cause            addresses, regions, the job's table, and errors in words
 *
 * wire.h has the protocol. One mutex in the domain guards all of its objects. Each function that
 * an application calls takes it, and no other does.
 */
#ifndef FABRIC_PROVIDER_H
#define FABRIC_PROVIDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <time.h>
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <rdma/providers/fi_log.h>
#include <rdma/providers/fi_prov.h>

/* libfabric's headers have this only before version 2. */
#undef container_of
#define container_of(member, type, name) ((type *)((char *)(member) - offsetof(type, name)))

extern struct fi_provider keel_provider;

#define log_warning(subsystem, format, ...) \
	FI_WARN(&keel_provider, FI_LOG_##subsystem, format "\n", ##__VA_ARGS__)

/* Logs why a call fails, and gives its result. */
#define refuse(subsystem, err, ...) ({ log_warning(subsystem, __VA_ARGS__); -(err); })

/* libfabric calls through its tables without looking, so each member needs a function. */
static inline ssize_t unsupported(void)
{
	return -FI_ENOSYS;
}

#define UNSUPPORTED ((void *)unsupported)

/* For an object that can only be closed. */
#define CLOSE_ONLY(closer) {							\
	.size = sizeof(struct fi_ops), .close = closer, .bind = UNSUPPORTED,	\
	.control = UNSUPPORTED, .ops_open = UNSUPPORTED,			\
}

static inline int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

#endif
