/* SPDX-License-Identifier: MIT */
/* The one way in for the many calls of libfabric that move data. */
#ifndef FABRIC_SUBMIT_H
#define FABRIC_SUBMIT_H

#include "endpoint.h"

/* With the endpoint's default flags. */
ssize_t submit(struct fid_ep *fid, struct call *call);
/* With the flags that the application has given. */
ssize_t submit_with(struct fid_ep *fid, struct call *call, uint64_t flags);
/* With a copy of the buffer, and no completion unless it fails. */
ssize_t submit_injected(struct fid_ep *fid, struct call *call);

int call_set_buffer(struct call *call, const struct iovec *iov, void **desc, size_t count);

#endif
