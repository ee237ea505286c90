// SPDX-License-Identifier: GPL-2.0
/* With this in LD_PRELOAD, none of a program's regions is pinned, and each begins cold. */
#include <dlfcn.h>
#include <infiniband/verbs.h>

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	typeof(ibv_reg_mr_iova2) (*real) = dlsym(RTLD_NEXT, __func__);

	return real(pd, addr, length, iova, access | IBV_ACCESS_ON_DEMAND);
}

#undef ibv_reg_mr

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}
