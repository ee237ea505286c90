// SPDX-License-Identifier: GPL-2.0
/*
 * libbnxt_re 56 leaves the end of its request for a QP uninitialized, and Linux 7.3's bnxt_re
 * refuses what it finds there. With this in LD_PRELOAD, that part is zero.
 */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <string.h>

/* comp_mask, and sq_slots with its padding, which only Thor2 uses. */
#define UNSET_BYTES	16

int ibv_cmd_create_qp_ex(struct ibv_context *context, void *qp, void *attr, void *request,
			 size_t request_size, void *response, size_t response_size)
{
	typeof(ibv_cmd_create_qp_ex) *real = dlsym(RTLD_NEXT, "ibv_cmd_create_qp_ex");

	if (!strncmp(context->device->name, "bnxt_re", strlen("bnxt_re")))
		memset(request + request_size - UNSET_BYTES, 0, UNSET_BYTES);
	return real(context, qp, attr, request, request_size, response, response_size);
}
