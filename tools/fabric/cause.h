/* SPDX-License-Identifier: MIT */
/* Why an operation has failed. An application sees this as prov_errno. */
#ifndef FABRIC_CAUSE_H
#define FABRIC_CAUSE_H

enum cause {
	CAUSE_NONE,
	CAUSE_TRUNCATED,
	CAUSE_CANCELED,
	CAUSE_NO_MESSAGE,
	CAUSE_LOCAL_KEY,
	CAUSE_REMOTE_KEY,
	CAUSE_PEER_GONE,
	CAUSE_PEER_GARBLED,
	CAUSE_NO_MEMORY,
	CAUSE_TRANSPORT,
	CAUSE_REVOKED,
	CAUSE_DEVICE_GONE,
	CAUSE_QP_FAILED,
	CAUSES
};

/* A positive fabric errno. */
int cause_errno(enum cause cause);
const char *cause_text(enum cause cause);

#endif
