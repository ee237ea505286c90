// SPDX-License-Identifier: GPL-2.0
/*
 * A card's doorbells, mapped into a process.
 *
 * Pages are put in place by faults, inside the device's gate. So once the gate
 * has closed, emptying the mappings takes the card away for good, and the
 * process rings into a page of memory instead of being killed.
 */

#include <linux/io.h>
#include <linux/mm.h>

#include "file.h"

static struct uverbs_file *file_of(const struct vm_area_struct *vma)
{
	return vma->vm_file->private_data;
}

static vm_fault_t uverbs_registers_fault(struct vm_fault *vmf)
{
	struct vm_area_struct *vma = vmf->vma;
	struct uverbs_file *file = file_of(vma);
	const struct keel_registers *page;
	vm_fault_t result;

	if (!keel_gate_enter(&file->udev->gate))
		return vmf_insert_pfn_prot(vma, vmf->address, page_to_pfn(file->registers.sink),
					   vm_get_page_prot(vma->vm_flags));
	page = xa_load(&file->registers.pages, vmf->pgoff);
	result = vmf_insert_pfn(vma, vmf->address, PHYS_PFN(page->address));
	uverbs_leave(file);
	return result;
}

static const struct vm_operations_struct operations = { .fault = uverbs_registers_fault };

static void free_registers(struct keel_registers *page)
{
	if (page->write_combining)
		arch_io_free_memtype_wc(page->address, PAGE_SIZE);
	kfree(page);
}

static struct keel_registers *track_page(struct uverbs_registers *registers, unsigned long offset,
					 const struct keel_registers *found)
{
	struct keel_registers *page;

	guard(mutex)(&registers->lock);
	page = xa_load(&registers->pages, offset);
	if (page)
		return page;

	if (!registers->sink)
		registers->sink = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	page = registers->sink ? kmemdup(found, sizeof(*found), GFP_KERNEL_ACCOUNT) : NULL;
	if (!page)
		return NULL;
	/* On x86 a fault ignores the mapping's cache mode, and goes by this reservation. */
	if (page->write_combining && arch_io_reserve_memtype_wc(page->address, PAGE_SIZE))
		page->write_combining = false;
	if (!xa_insert(&registers->pages, offset, page, GFP_KERNEL_ACCOUNT))
		return page;
	free_registers(page);
	return NULL;
}

/* Inside the gate. -ENOENT if the provider has no registers at this offset. */
int uverbs_registers_mmap(struct keel_context *ctx, struct vm_area_struct *vma)
{
	struct uverbs_registers *registers = &file_of(vma)->registers;
	const struct keel_device_ops *ops = ctx->obj.dev->ops;
	struct keel_registers found = {}, *page;
	int err = ops->find_registers ? ops->find_registers(ctx, vma->vm_pgoff, &found) : -ENOENT;

	if (err)
		return err;
	if (!(vma->vm_flags & VM_SHARED) || (vma->vm_flags & VM_EXEC) || vma_pages(vma) != 1)
		return keel_refuse(-EINVAL,
				   "doorbells are mapped a page at a time, shared and not executable");
	page = track_page(registers, vma->vm_pgoff, &found);
	if (!page)
		return keel_refuse(-ENOMEM, "no memory to map a doorbell");

	WRITE_ONCE(registers->mapping, vma->vm_file->f_mapping);
	vm_flags_mod(vma, VM_IO | VM_PFNMAP | VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP,
		     VM_MAYEXEC);
	vma->vm_page_prot = page->write_combining ? pgprot_writecombine(vma->vm_page_prot) :
						    pgprot_noncached(vma->vm_page_prot);
	vma->vm_page_prot = pgprot_decrypted(vma->vm_page_prot);
	vma->vm_ops = &operations;
	return 0;
}

/* Before the provider gives the pages to anybody else. A file that is closing has none mapped. */
void uverbs_registers_revoke(struct uverbs_registers *registers, bool mapped)
{
	struct keel_registers *page;
	unsigned long offset;

	xa_for_each(&registers->pages, offset, page) {
		if (mapped)
			unmap_mapping_range(registers->mapping, PFN_PHYS(offset), PAGE_SIZE, true);
		free_registers(page);
	}
	xa_destroy(&registers->pages);
}

void uverbs_registers_init(struct uverbs_registers *registers)
{
	mutex_init(&registers->lock);
	xa_init_flags(&registers->pages, XA_FLAGS_ACCOUNT);
}

/* When the file is released, and so has no mapping left. */
void uverbs_registers_destroy(struct uverbs_registers *registers)
{
	if (registers->sink)
		__free_page(registers->sink);
	mutex_destroy(&registers->lock);
}
