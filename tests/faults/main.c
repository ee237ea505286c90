// SPDX-License-Identifier: GPL-2.0
/*
 * Fails one call of Keel's to an allocator, in any task or interrupt. It is for the cards, which
 * need a kernel that has no fault injection, and for per-CPU memory, for which no kernel has any.
 *
 * Writing N to the parameter "countdown" fails the Nth call from then on, and 0 fails none.
 * It reads as 0 once the call has failed. The parameter "victim" then says where that was.
 */
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/module.h>

/* Guards both parameters against other allocators. Userspace writes while Keel is at rest. */
static DEFINE_RAW_SPINLOCK(lock);

static unsigned int countdown;
module_param(countdown, uint, 0644);

static char victim[KSYM_SYMBOL_LEN];
module_param_string(victim, victim, sizeof(victim), 0444);

static long no_pointer(void)
{
	return 0;
}

static long no_memory(void)
{
	return -ENOMEM;
}

static struct allocator {
	const char *name;
	long (*stand_in)(void);
	int flags_at;	/* which argument may have __GFP_NOFAIL, counting from 1 */
	struct kprobe probe;
} allocators[] = {
	{ "__kmalloc_noprof",				no_pointer, 2 },
	{ "__kmalloc_cache_noprof",			no_pointer, 2 },
	{ "__kvmalloc_node_noprof",			no_pointer },
	{ "alloc_pages_noprof",				no_pointer },
	{ "alloc_workqueue",				no_pointer },
	{ "dma_alloc_attrs",				no_pointer },
	{ "kmemdup_noprof",				no_pointer },
	{ "pci_iomap_range",				no_pointer },
	{ "pcpu_alloc_noprof",				no_pointer },
	{ "vmap",					no_pointer },
	{ "vzalloc_noprof",				no_pointer },
	{ "__xa_alloc",					no_memory },
	{ "__xa_alloc_cyclic",				no_memory },
	{ "__xa_insert",				no_memory },
	{ "dma_map_sgtable",				no_memory },
	{ "ida_alloc_range",				no_memory },
	{ "request_threaded_irq",			no_memory },
	{ "sg_alloc_table_from_pages_segment",		no_memory },
	{ "mlx5_core:mlx5_alloc_bfreg",			no_memory },
	{ "mlx5_core:mlx5_db_alloc_node",		no_memory },
	{ "mlx5_core:mlx5_frag_buf_alloc_node",		no_memory },
};

static bool must_not_fail(const struct allocator *allocator, struct pt_regs *regs)
{
	return allocator->flags_at &&
	       (regs_get_kernel_argument(regs, allocator->flags_at - 1) & __GFP_NOFAIL);
}

/* At a function's entry, its return address is on top of the stack. */
static int divert(struct kprobe *probe, struct pt_regs *regs)
{
	const struct allocator *allocator = container_of(probe, struct allocator, probe);
	unsigned long caller = regs_get_kernel_stack_nth(regs, 0);

	if (caller < MODULES_VADDR || must_not_fail(allocator, regs))
		return 0;

	guard(raw_spinlock_irqsave)(&lock);
	if (!countdown)
		return 0;
	sprint_symbol(victim, caller);
	if (!strstr(victim, " [keel_") || --countdown)
		return 0;
	instruction_pointer_set(regs, (unsigned long)allocator->stand_in);
	return 1;
}

/* Having this keeps a probe from being optimized into a jump, which could not divert. */
static void stay_slow(struct kprobe *probe, struct pt_regs *regs, unsigned long flags)
{
}

static void remove_probes(void)
{
	for (int i = 0; i < ARRAY_SIZE(allocators); i++) {
		if (allocators[i].probe.pre_handler)
			unregister_kprobe(&allocators[i].probe);
	}
}

/* The functions of another module may be absent, but the kernel's own may not. */
static int add_probe(struct allocator *allocator)
{
	int err;

	allocator->probe = (struct kprobe){
		.symbol_name = allocator->name, .pre_handler = divert, .post_handler = stay_slow,
	};
	err = register_kprobe(&allocator->probe);
	if (!err)
		return 0;
	allocator->probe.pre_handler = NULL;
	if (err == -ENOENT && strchr(allocator->name, ':'))
		return 0;
	pr_err("keel_faults: cannot probe %s: %pe\n", allocator->name, ERR_PTR(err));
	return err;
}

static int __init faults_init(void)
{
	int err = 0;

	for (int i = 0; i < ARRAY_SIZE(allocators) && !err; i++)
		err = add_probe(&allocators[i]);
	if (err)
		remove_probes();
	return err;
}

module_init(faults_init);
module_exit(remove_probes);
MODULE_DESCRIPTION("Fails Keel's allocations, for its tests");
MODULE_LICENSE("GPL");
