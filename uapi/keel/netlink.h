/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Keel's generic netlink family. It carries only what NETLINK_RDMA has no
 * message for.
 */
#ifndef _UAPI_KEEL_NETLINK_H
#define _UAPI_KEEL_NETLINK_H

#define KEEL_GENL_NAME		"keel"
#define KEEL_GENL_VERSION	1

enum keel_genl_command {
	KEEL_CMD_UNSPEC,
	KEEL_CMD_REFUSAL_GET,	/* dump: the caller's recent refusals, oldest first */
};

enum keel_genl_attribute {
	KEEL_ATTR_UNSPEC,
	KEEL_ATTR_PAD,
	KEEL_ATTR_AGE_MS,	/* u64 */
	KEEL_ATTR_PID,		/* u32, in the reader's namespace; absent for the kernel */
	KEEL_ATTR_UID,		/* u32, in the reader's namespace */
	KEEL_ATTR_ERRNO,	/* u32, positive */
	KEEL_ATTR_REASON,	/* string */
};

#endif
