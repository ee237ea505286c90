/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Keel's generic netlink family. It carries only what NETLINK_RDMA has no
 * message for, and needs no privilege unless a command says so.
 */
#ifndef _UAPI_KEEL_NETLINK_H
#define _UAPI_KEEL_NETLINK_H

#include <linux/types.h>

#define KEEL_GENL_NAME		"keel"
#define KEEL_GENL_VERSION	1

enum keel_genl_command {
	KEEL_CMD_UNSPEC,

	/*
	 * Dumps recent refusals, oldest first: AGE_MS, PID, UID, ERRNO, REASON, COUNT.
	 * The caller gets its own user's, or all with CAP_NET_ADMIN.
	 */
	KEEL_CMD_REFUSAL_GET,

	/* Dumps the GIDs of the caller's namespace: DEVICE, GID_INDEX, SOURCE, IFNAME, VRF. */
	KEEL_CMD_GID_GET,

	/*
	 * Resolves DESTINATION as rdma_resolve_addr() would, given SOURCE, VRF_INDEX
	 * and SCOPE_INDEX if they are there. The reply has what was found of DEVICE,
	 * GID_INDEX, SOURCE, IFNAME and VRF, and then either KIND, MAC and NEXT_HOP,
	 * or FAILED_STEP, ERRNO and REASON.
	 */
	KEEL_CMD_RESOLVE,

	/*
	 * Dumps the iWARP port mapper of the caller's namespace. Each record has a
	 * PORTMAP_KIND: the first with DAEMON_VERSION and COUNTERS, and the others with
	 * what they have of LOCAL, PEER, MAPPED_LOCAL and MAPPED_PEER.
	 */
	KEEL_CMD_PORTMAP_GET,

	/*
	 * Dumps the jobs of the caller's namespace, or on the host all: DEVICE, JOB_ID,
	 * JOB_SERIAL, JOB_STATE, JOB_TRUST, GID_INDEX, PID, UID and JOB_SIZE to JOB_DROPS.
	 */
	KEEL_CMD_JOB_GET,

	/*
	 * Dumps the table of the job with DEVICE and JOB_SERIAL: JOB_INDEX, DESTINATION,
	 * JOB_QPN, GID_INDEX, KIND and MAC.
	 */
	KEEL_CMD_JOB_ADDRESS_GET,

	/* Dumps the keys of the job with DEVICE and JOB_SERIAL: JOB_PDN, JOB_USERS, PID, UID. */
	KEEL_CMD_JOB_KEY_GET,

	/* Revokes the job with DEVICE, JOB_ID and, if given, JOB_SERIAL. Needs CAP_NET_RAW. */
	KEEL_CMD_JOB_REVOKE,
};

/* An address has 16 bytes. IPv4 is in its IPv6-mapped form. */
enum keel_genl_attribute {
	KEEL_ATTR_UNSPEC,
	KEEL_ATTR_PAD,
	KEEL_ATTR_AGE_MS,	/* u64 */
	KEEL_ATTR_PID,		/* u32, in the reader's namespace; absent for the kernel */
	KEEL_ATTR_UID,		/* u32, in the reader's namespace */
	KEEL_ATTR_ERRNO,	/* u32, positive */
	KEEL_ATTR_REASON,	/* string */
	KEEL_ATTR_DEVICE,	/* string */
	KEEL_ATTR_GID_INDEX,	/* u32 */
	KEEL_ATTR_SOURCE,	/* address */
	KEEL_ATTR_DESTINATION,	/* address */
	KEEL_ATTR_IFNAME,	/* string */
	KEEL_ATTR_VRF,		/* string; absent outside any */
	KEEL_ATTR_VRF_INDEX,	/* u32, an ifindex; without it, that of "ip vrf exec" */
	KEEL_ATTR_SCOPE_INDEX,	/* u32, the ifindex of a link-local address */
	KEEL_ATTR_KIND,		/* u32, enum keel_path_kind */
	KEEL_ATTR_MAC,		/* 6 bytes */
	KEEL_ATTR_NEXT_HOP,	/* address; only for a gateway */
	KEEL_ATTR_FAILED_STEP,	/* u32, enum keel_resolver_step */
	KEEL_ATTR_PORTMAP_KIND,	/* u32, enum keel_portmap_kind */
	KEEL_ATTR_DAEMON_VERSION,	/* u32; 0 if there is no daemon */
	KEEL_ATTR_COUNTERS,	/* an array of u64, by enum keel_portmap_counter */
	KEEL_ATTR_LOCAL,	/* struct keel_genl_endpoint, as are the next three */
	KEEL_ATTR_PEER,
	KEEL_ATTR_MAPPED_LOCAL,
	KEEL_ATTR_MAPPED_PEER,
	KEEL_ATTR_JOB_ID,	/* u32 */
	KEEL_ATTR_JOB_SERIAL,	/* u32; tells a job from revoked ones of the same id */
	KEEL_ATTR_JOB_STATE,	/* u32, enum keel_job_state */
	KEEL_ATTR_JOB_TRUST,	/* u32, enum keel_job_trust */
	KEEL_ATTR_JOB_SIZE,	/* u32, the entries that its table can have */
	KEEL_ATTR_JOB_ADDRESSES,	/* u32, those that it has */
	KEEL_ATTR_JOB_HANDLES,	/* u32 */
	KEEL_ATTR_JOB_KEYS,	/* u32 */
	KEEL_ATTR_JOB_DROPS,	/* u64, packets for it that were refused */
	KEEL_ATTR_JOB_INDEX,	/* u32, in its table */
	KEEL_ATTR_JOB_QPN,	/* u32 */
	KEEL_ATTR_JOB_PDN,	/* u32, a key's PD as "rdma resource" numbers it */
	KEEL_ATTR_JOB_USERS,	/* u32, the QPs and regions that hold a key */
	KEEL_ATTR_COUNT,	/* u64, how often a refusal came; AGE_MS is of the last */
	KEEL_ATTR_ROCE_VERSION,	/* u32, of a GID; only on a device that has both 1 and 2 */
};

struct keel_genl_endpoint {
	__u8 address[16];
	__u32 port;
};

enum keel_path_kind {
	KEEL_PATH_LOOPBACK,	/* an address of the source's own interface */
	KEEL_PATH_SAME_HOST,	/* of another interface in the same L3 domain */
	KEEL_PATH_NEIGHBOUR,
	KEEL_PATH_GATEWAY,
	KEEL_PATH_MULTICAST,
};

enum keel_job_state {
	KEEL_JOB_LIVE,
	KEEL_JOB_REVOKED,
};

/* What a packet needs to be believed. */
enum keel_job_trust {
	KEEL_JOB_TRUST_PORT,	/* a privileged source port */
	KEEL_JOB_TRUST_SECRET,	/* that, and proof of the job's secret */
};

enum keel_resolver_step {
	KEEL_STEP_SOURCE,	/* finding the source address and its interface */
	KEEL_STEP_DEVICE,	/* finding the RDMA device that has that as a GID */
	KEEL_STEP_ROUTE,	/* routing from that interface */
	KEEL_STEP_NEIGHBOUR,	/* asking the next hop for its MAC */
};

enum keel_portmap_kind {
	KEEL_PORTMAP_STATUS,
	KEEL_PORTMAP_LISTENER,
	KEEL_PORTMAP_CONNECTION,	/* one that this host has made */
	KEEL_PORTMAP_REMOTE_INFO,	/* a peer that is about to connect */
};

enum keel_portmap_counter {
	KEEL_PORTMAP_REQUESTS,
	KEEL_PORTMAP_ERRORS,
	KEEL_PORTMAP_TIMEOUTS,
	KEEL_PORTMAP_UNSENT,
	KEEL_PORTMAP_REPLAYED,
	/* Of the remote-info table. */
	KEEL_PORTMAP_STORED,
	KEEL_PORTMAP_CONSUMED,
	KEEL_PORTMAP_MISSES,
	KEEL_PORTMAP_REPLACED,
	KEEL_PORTMAP_EXPIRED,
	KEEL_PORTMAP_EVICTED,
	KEEL_PORTMAP_PURGED,
	KEEL_PORTMAP_COUNTERS		/* grows */
};

#endif
