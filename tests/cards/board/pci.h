/* SPDX-License-Identifier: GPL-2.0 */
/* A PCI function behind QEMU's x-pci-proxy-dev: configuration space, BARs, MSI-X and DMA. */
#ifndef CARD_PCI_H
#define CARD_PCI_H

#include <linux/pci_regs.h>

#include "base.h"

#define PCI_BARS	5	/* the sixth holds the MSI-X table */
#define PCI_VECTORS	16

struct pci_function;

struct pci_model {
	u16 vendor, device;
	u32 class;
	bool express;			/* an endpoint in the root complex, with relaxed ordering */
	u32 bar_size[PCI_BARS];		/* a power of two, or 0 */

	/* The bytes are in the order of their addresses. A write is posted: the CPU goes on. */
	void (*read)(struct pci_function *fn, int bar, u32 offset, u8 *bytes, size_t size);
	void (*write)(struct pci_function *fn, int bar, u32 offset, const u8 *bytes, size_t size);
};

struct pci_function {
	const struct pci_model *model;
	int socket;
	u8 config[PCI_CFG_SPACE_SIZE];
	u8 writable[PCI_CFG_SPACE_SIZE];
	u32 msix[PCI_VECTORS][PCI_MSIX_ENTRY_SIZE / 4];
	u32 pending;			/* a bit for each vector that was raised while masked */
	bool runaway;			/* its driver cannot stop it, and may end bus mastering */
};

/* For the board. pci_serve() handles one message, and returns false once QEMU has gone. */
extern int pci_qtest;
void pci_init(struct pci_function *fn, int socket);
bool pci_serve(struct pci_function *fn);
void pci_collect_replies(void);

void pci_set_device(struct pci_function *fn, u16 device);
void pci_interrupt(struct pci_function *fn, unsigned int vector);

/* DMA outside the guest's RAM, or without bus mastering, is a violation, and reads as ones. */
bool pci_is_master(const struct pci_function *fn);
void pci_dma_read(struct pci_function *fn, u64 address, void *to, size_t size);
void pci_dma_write(struct pci_function *fn, u64 address, const void *from, size_t size);

#endif
