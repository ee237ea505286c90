// SPDX-License-Identifier: GPL-2.0
/*
 * With this in LD_PRELOAD, a program's regions are dma-bufs, as if its buffers were on a GPU.
 * The pages around each buffer are replaced by a memfd with the same contents, and udmabuf
 * exports that. So no two regions may share a page.
 */
#include <err.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <linux/udmabuf.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

static int export_pages(void *start, size_t size)
{
	int memory = memfd_create("as_dmabuf", MFD_ALLOW_SEALING);
	int exporter = open("/dev/udmabuf", O_RDWR);
	int dmabuf;

	if (memory < 0 || exporter < 0 || write(memory, start, size) != size ||
	    fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK) ||
	    mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, memory, 0) != start)
		err(1, "as_dmabuf");
	dmabuf = ioctl(exporter, UDMABUF_CREATE,
		       &(struct udmabuf_create){ .memfd = memory, .size = size });
	if (dmabuf < 0)
		err(1, "udmabuf");
	close(exporter);
	close(memory);
	return dmabuf;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	size_t page = getpagesize(), offset = (uintptr_t)addr % page;
	int dmabuf = export_pages(addr - offset, roundup(offset + length, page));
	struct ibv_mr *mr = ibv_reg_dmabuf_mr(pd, offset, length, iova, dmabuf, access);

	if (!mr)
		err(1, "ibv_reg_dmabuf_mr");
	close(dmabuf);
	mr->addr = addr;
	fprintf(stderr, "registered a dma-buf\n");
	return mr;
}

#undef ibv_reg_mr

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}
