/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interface of bnxt_en. Where the kernel does not ship its header, bnxt_en.sh
 * has found these very types in the target's BTF, and gives the offsets of the
 * members in the structures that we know only in part.
 */
#ifndef _BC_BNXT_EN_H
#define _BC_BNXT_EN_H

#include <linux/auxiliary_bus.h>
#include <linux/netdevice.h>
#include <linux/pci.h>

#ifdef BC_KERNEL_HAS_HEADER
#include <linux/bnxt/ulp.h>
#else

#define AT(name) u8 before_##name[BC_OFFSET_##name]

struct bnxt_msix_entry {
	u32 vector, ring_idx, db_offset;
};

struct bnxt_fw_msg {
	void *msg;
	int msg_len;
	void *resp;
	int resp_max_len, timeout;
};

struct hwrm_async_event_cmpl;

struct bnxt_ulp_ops {
#ifdef BC_LATER_CALLBACKS
	void (*ulp_async_notifier)(void *function, struct hwrm_async_event_cmpl *event);
	void (*ulp_irq_stop)(void *function, bool reset);
#else
	void (*ulp_irq_stop)(void *function);
#endif
	void (*ulp_irq_restart)(void *function, struct bnxt_msix_entry *vectors);
};

struct bnxt_ulp {
	AT(msix_requested);
	u16 msix_requested;
};

struct bnxt_en_dev {
	union {
		struct { AT(net); struct net_device *net; };
		struct { AT(pdev); struct pci_dev *pdev; };
		struct {
			AT(msix_entries);
			struct bnxt_msix_entry msix_entries[BC_LENGTH_msix_entries];
		};
		struct { AT(flags); u32 flags; };
		struct { AT(ulp_tbl); struct bnxt_ulp *ulp_tbl; };
		struct { AT(l2_db_size); int l2_db_size; };
		struct { AT(chip_num); u16 chip_num; };
		struct { AT(hw_ring_stats_size); u16 hw_ring_stats_size; };
		struct { AT(en_state); unsigned long en_state; };
	};
};

struct bnxt_aux_priv {
	union {
		struct { AT(aux_dev); struct auxiliary_device aux_dev; };
		struct { AT(edev); struct bnxt_en_dev *edev; };
	};
};

int bnxt_register_dev(struct bnxt_en_dev *edev, struct bnxt_ulp_ops *callbacks, void *function);
void bnxt_unregister_dev(struct bnxt_en_dev *edev);
int bnxt_send_msg(struct bnxt_en_dev *edev, struct bnxt_fw_msg *envelope);
void bnxt_register_async_events(struct bnxt_en_dev *edev, unsigned long *events, u16 last);

#endif

/* Linux 6.12's bnxt_en does not pass the firmware's events on. */
#if defined(BC_KERNEL_HAS_HEADER) || defined(BC_LATER_CALLBACKS)
#define BC_HEARS_EVENTS
#endif

/* A bit of flags, which Linux 6.12 never sets. */
#define BC_FLAG_ETHERNET_SHARES BIT(5)

/* A bit of en_state. It is a macro of bnxt_en's own, so neither source tells it. */
#define BC_STATE_FIRMWARE_FATAL 6

#endif
