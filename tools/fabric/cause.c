// SPDX-License-Identifier: MIT

#include "cause.h"
#include "provider.h"

static const struct {
	int err;
	const char *text;
} causes[CAUSES] = {
	[CAUSE_NONE]	     = { 0, "success" },
	[CAUSE_TRUNCATED]    = { FI_ETRUNC, "the message is longer than the receive" },
	[CAUSE_CANCELED]     = { FI_ECANCELED, "the receive was cancelled" },
	[CAUSE_NO_MESSAGE]   = { FI_ENOMSG, "no such message has arrived" },
	[CAUSE_LOCAL_KEY]    = { FI_EACCES, "the local descriptor does not open that memory" },
	[CAUSE_REMOTE_KEY]   = { FI_EACCES, "the remote key does not open that memory" },
	[CAUSE_PEER_GONE]    = { FI_EHOSTUNREACH, "the peer has gone, or does not answer" },
	[CAUSE_PEER_GARBLED] = { EPROTO, "the peer has broken the protocol" },
	[CAUSE_NO_MEMORY]    = { FI_ENOMEM, "there is no memory to go on with the peer" },
	[CAUSE_TRANSPORT]    = { FI_EIO, "the kernel has refused a request; see \"keelctl why\"" },
	[CAUSE_REVOKED]	     = { EKEYREVOKED, "the job has been revoked" },
	[CAUSE_DEVICE_GONE]  = { FI_ENODEV, "the job's device has been removed" },
	[CAUSE_QP_FAILED]    = { FI_EIO, "the endpoint's QP has failed; see \"keelctl why\"" },
};

int cause_errno(enum cause cause)
{
	return causes[cause].err;
}

/* The number may be an application's. */
const char *cause_text(enum cause cause)
{
	return (unsigned int)cause < CAUSES ? causes[cause].text : "an unknown error";
}
