// SPDX-License-Identifier: GPL-2.0
/*
 * Counts how often each basic block of Keel runs, for the fuzzer. KCOV would follow
 * only one task, and Keel parses packets in softirqs and work items.
 */
#include <linux/debugfs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "map.h"

static struct coverage_map *map;
static struct dentry *entry;
static atomic_t readers;

/* The compiler calls this in every block. Two CPUs may lose a count, but not the first. */
notrace void __sanitizer_cov_trace_pc(void)
{
	unsigned long slot = COVERAGE_SLOT(_RET_IP_);

	if (!raw_atomic_read(&readers))
		return;
	if (map->counts[slot] < U8_MAX)
		map->counts[slot]++;
	/* Pairs with the reader's exchange of the mark. */
	smp_store_release(&map->marks[slot / COVERAGE_GROUP], 1);
}
EXPORT_SYMBOL_GPL(__sanitizer_cov_trace_pc);

static int coverage_open(struct inode *inode, struct file *file)
{
	if (atomic_inc_return(&readers) == 1)
		memset(map, 0, sizeof(*map));
	return 0;
}

static int coverage_release(struct inode *inode, struct file *file)
{
	atomic_dec(&readers);
	return 0;
}

static int coverage_mmap(struct file *file, struct vm_area_struct *vma)
{
	return remap_vmalloc_range(vma, map, vma->vm_pgoff);
}

static const struct file_operations coverage_fops = {
	.owner		= THIS_MODULE,
	.open		= coverage_open,
	.release	= coverage_release,
	.mmap		= coverage_mmap,
};

static int __init coverage_init(void)
{
	map = vmalloc_user(sizeof(*map));
	if (!map)
		return -ENOMEM;
	/* The proxy of an ordinary debugfs file has no mmap. */
	entry = debugfs_create_file_unsafe(COVERAGE_FILE, 0600, NULL, NULL, &coverage_fops);
	return 0;
}

static void __exit coverage_exit(void)
{
	debugfs_remove(entry);
	vfree(map);
}

module_init(coverage_init);
module_exit(coverage_exit);
MODULE_DESCRIPTION("Block coverage of Keel, for its tests");
MODULE_LICENSE("GPL");
