// SPDX-License-Identifier: GPL-2.0
/* What bnxt_en knows of a function, and what it tells us of the function's interrupts. */

#include <linux/rtnetlink.h>

#include "bnxt_en.h"
#include "compat.h"
#include "lender.h"
#include "notifier.h"

#define THOR_FIRST_VF	0x1806
#define THOR_LAST_VF	0x1809

int bc_lender_identify(struct bc_function *function, struct auxiliary_device *adev)
{
	struct bnxt_en_dev *lender = container_of(adev, struct bnxt_aux_priv, aux_dev)->edev;

	/* The last defence against a bnxt_en that is not the one we were built for. */
	if (!virt_addr_valid(lender) || &lender->pdev->dev != adev->dev.parent)
		return -EPROTO;
	function->lender = lender;
	function->pdev = lender->pdev;
	function->netdev = lender->net;
	function->chip = lender->chip_num;
	function->ethernet_doorbell_size = lender->l2_db_size;
	function->statistics_size = lender->hw_ring_stats_size;
	/* Not is_virtfn, which a function that was passed to a guest does not have. */
	function->is_virtual = function->pdev->device >= THOR_FIRST_VF &&
			       function->pdev->device <= THOR_LAST_VF;
	return 0;
}

/* After registration, and at each resume. */
void bc_lender_read_vectors(struct bc_function *function)
{
	const struct bnxt_en_dev *lender = function->lender;

	function->vector_count = min3((size_t)lender->ulp_tbl->msix_requested,
				      ARRAY_SIZE(lender->msix_entries),
				      ARRAY_SIZE(function->vectors));
	for (unsigned int i = 0; i < function->vector_count; i++) {
		function->vectors[i].index = lender->msix_entries[i].ring_idx;
		function->vectors[i].doorbell = lender->msix_entries[i].db_offset;
	}
}

/* Only while bnxt_en is suspending us. */
bool bc_lender_saw_death(const struct bc_function *function)
{
	return test_bit(BC_STATE_FIRMWARE_FATAL, &function->lender->en_state);
}

/* bnxt_en takes and returns the interrupts under RTNL or, in later kernels, its netdev's lock. */
void bc_lender_lock(const struct bc_function *function)
{
	rtnl_lock();
	netdev_lock_ops(function->netdev);
}

void bc_lender_unlock(const struct bc_function *function)
{
	netdev_unlock_ops(function->netdev);
	rtnl_unlock();
}

static void stop_vectors(void *function)
{
	bc_notifiers_pause(function);
}

/* Later kernels also say whether a reset is the reason. */
static void stop_vectors_with_reason(void *function, bool reset)
{
	bc_notifiers_pause(function);
}

static void restart_vectors(void *function, struct bnxt_msix_entry *vectors)
{
	if (!vectors || bc_notifiers_resume(function))
		bc_fail(function, "its interrupts did not come back");
}

static struct bnxt_ulp_ops callbacks = {
	.ulp_irq_stop	 = __builtin_choose_expr(__same_type(callbacks.ulp_irq_stop, &stop_vectors),
						 stop_vectors, stop_vectors_with_reason),
	.ulp_irq_restart = restart_vectors,
};

int bc_lender_register(struct bc_function *function)
{
	int err = bnxt_register_dev(function->lender, &callbacks, function);

	if (err)
		return keel_refuse(err, "bnxt_en has no room for RDMA on %s", bc_name(function));
	return 0;
}

void bc_lender_unregister(struct bc_function *function)
{
	bnxt_unregister_dev(function->lender);
}
