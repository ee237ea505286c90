// SPDX-License-Identifier: MIT
/* The calls of capabilities that the provider lacks. A program may try them to find that out. */

#include "lacking.h"
#include "provider.h"

struct fi_ops_atomic atomic_ops = {
	.size		= sizeof(struct fi_ops_atomic),
	.write		= UNSUPPORTED,
	.writev		= UNSUPPORTED,
	.writemsg	= UNSUPPORTED,
	.inject		= UNSUPPORTED,
	.readwrite	= UNSUPPORTED,
	.readwritev	= UNSUPPORTED,
	.readwritemsg	= UNSUPPORTED,
	.compwrite	= UNSUPPORTED,
	.compwritev	= UNSUPPORTED,
	.compwritemsg	= UNSUPPORTED,
	.writevalid	= UNSUPPORTED,
	.readwritevalid	= UNSUPPORTED,
	.compwritevalid	= UNSUPPORTED,
};

struct fi_ops_collective collective_ops = {
	.size		= sizeof(struct fi_ops_collective),
	.barrier	= UNSUPPORTED,
	.broadcast	= UNSUPPORTED,
	.alltoall	= UNSUPPORTED,
	.allreduce	= UNSUPPORTED,
	.allgather	= UNSUPPORTED,
	.reduce_scatter	= UNSUPPORTED,
	.reduce		= UNSUPPORTED,
	.scatter	= UNSUPPORTED,
	.gather		= UNSUPPORTED,
	.msg		= UNSUPPORTED,
};
