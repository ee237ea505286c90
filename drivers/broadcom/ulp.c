// SPDX-License-Identifier: GPL-2.0
/* bnxt_en's interface for an upper-layer protocol (ULP): a function's properties and interrupts. */

#include <linux/rtnetlink.h>

#include "bnxt_en.h"
#include "compat.h"
#include "ulp.h"
#include "nq.h"

#define THOR_FIRST_VF	0x1806
#define THOR_LAST_VF	0x1809

int bc_ulp_identify(struct bc_function *function, struct auxiliary_device *adev)
{
	struct bnxt_en_dev *edev = container_of(adev, struct bnxt_aux_priv, aux_dev)->edev;

	/* A last check that the loaded bnxt_en has the layout that we were built for. */
	if (!virt_addr_valid(edev) || &edev->pdev->dev != adev->dev.parent)
		return -EPROTO;
	function->edev = edev;
	function->pdev = edev->pdev;
	function->netdev = edev->net;
	function->chip = edev->chip_num;
	function->ethernet_shares = edev->flags & BC_FLAG_ETHERNET_SHARES;
	function->ethernet_doorbell_size = edev->l2_db_size;
	function->statistics_size = edev->hw_ring_stats_size;
	/* Not is_virtfn, which a function that was passed to a guest does not have. */
	function->is_virtual = function->pdev->device >= THOR_FIRST_VF &&
			       function->pdev->device <= THOR_LAST_VF;
	return 0;
}

/* After registration, and at each resume. */
void bc_ulp_read_vectors(struct bc_function *function)
{
	const struct bnxt_en_dev *edev = function->edev;

	function->vector_count = min3((size_t)edev->ulp_tbl->msix_requested,
				      ARRAY_SIZE(edev->msix_entries),
				      ARRAY_SIZE(function->vectors));
	for (unsigned int i = 0; i < function->vector_count; i++) {
		function->vectors[i].index = edev->msix_entries[i].ring_idx;
		function->vectors[i].doorbell = edev->msix_entries[i].db_offset;
	}
}

/* Only while bnxt_en is suspending us. */
bool bc_ulp_firmware_failed(const struct bc_function *function)
{
	return test_bit(BC_STATE_FIRMWARE_FATAL, &function->edev->en_state);
}

/* bnxt_en takes and returns the interrupts under RTNL or, in later kernels, its netdev's lock. */
void bc_ulp_lock(const struct bc_function *function)
{
	rtnl_lock();
	netdev_lock_ops(function->netdev);
}

void bc_ulp_unlock(const struct bc_function *function)
{
	netdev_unlock_ops(function->netdev);
	rtnl_unlock();
}

static void bc_ulp_irq_stop(void *function)
{
	bc_nqs_pause(function);
}

/* Later kernels also say whether a reset is the reason. */
static void bc_ulp_irq_stop_reset(void *function, bool reset)
{
	bc_nqs_pause(function);
}

static void bc_ulp_irq_restart(void *function, struct bnxt_msix_entry *vectors)
{
	if (!vectors || bc_nqs_resume(function))
		bc_fail(function, "its interrupts did not come back");
}

#ifdef BC_HEARS_EVENTS
/* Atomic. Only the one event that we have asked for comes. */
static void bc_ulp_event(void *function, struct hwrm_async_event_cmpl *event)
{
	queue_work(system_long_wq, &((struct bc_function *)function)->dcb_work);
}
#endif

/* After registration, and after each reset, which makes the firmware forget the request. */
void bc_ulp_request_events(struct bc_function *function)
{
#ifdef BC_HEARS_EVENTS
	function->wanted_events = BIT(BC_EVENT_DCB_CHANGE);
	bnxt_register_async_events(function->edev, &function->wanted_events, BC_EVENT_DCB_CHANGE);
#endif
}

static struct bnxt_ulp_ops callbacks = {
#ifdef BC_HEARS_EVENTS
	.ulp_async_notifier = bc_ulp_event,
#endif
	.ulp_irq_stop	 = __builtin_choose_expr(__same_type(callbacks.ulp_irq_stop,
							     &bc_ulp_irq_stop),
						 bc_ulp_irq_stop, bc_ulp_irq_stop_reset),
	.ulp_irq_restart = bc_ulp_irq_restart,
};

/*
 * bnxt_en registers and unregisters a ULP under RTNL and then en_dev_lock. It calls bc_suspend()
 * and bc_resume() under en_dev_lock, and adding or removing any RDMA device takes RTNL. The two
 * orders never meet: bnxt_en calls neither before we are registered, and neither takes RTNL once
 * the function is closed, which it is before we unregister. lockdep cannot know that, and the
 * locks are not ours to annotate. So it is not shown these two calls, which run none of our code.
 */
int bc_ulp_register(struct bc_function *function)
{
	int err;

	lockdep_off();
	err = bnxt_register_dev(function->edev, &callbacks, function);
	lockdep_on();
	if (err)
		return keel_refuse(err, "bnxt_en has no room for RDMA on %s", bc_name(function));
	return 0;
}

void bc_ulp_unregister(struct bc_function *function)
{
	WARN_ON_ONCE(!function->closed);
	lockdep_off();
	bnxt_unregister_dev(function->edev);
	lockdep_on();
}
