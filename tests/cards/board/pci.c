// SPDX-License-Identifier: GPL-2.0
/*
 * The proxy device forwards every access to a socket and shares the guest's RAM. Its own
 * interrupt needs KVM and is INTx, so MSI-X is done here: the message is a store to the
 * APIC, which QEMU makes when asked on its qtest socket.
 */
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pci.h"

#define MSIX_CAP	0x40
#define EXPRESS_CAP	0x60
#define MSIX_BAR	PCI_BARS
#define MSIX_BAR_SIZE	0x1000
#define MSIX_PBA	0x800
#define REGIONS		8

enum { MAP_RAM, REPLY, CONFIG_WRITE, CONFIG_READ, BAR_WRITE, BAR_READ, SET_IRQFD, RESET };

struct ram_layout {
	u64 address[REGIONS], size[REGIONS], offset[REGIONS];
};

struct message {
	u32 type, padding;
	u64 length;
	union {
		u64 value;
		struct {
			u32 offset, value, size;
		} config;
		struct {
			u64 address, value;
			u32 size;
		} bar;
		struct ram_layout ram;
	};
};

#define HEADER_SIZE	offsetof(struct message, value)

int pci_qtest;
static unsigned int unanswered;		/* interrupts that QEMU has yet to deliver */
static struct ram_layout ram;
static u8 *ram_base[REGIONS];

static u32 config_get(const struct pci_function *fn, u32 offset, size_t size)
{
	u32 value = 0;

	memcpy(&value, fn->config + offset, size);
	return value;
}

static void config_define(struct pci_function *fn, u32 offset, size_t size, u32 value, u32 writable)
{
	memcpy(fn->config + offset, &value, size);
	memcpy(fn->writable + offset, &writable, size);
}

static u32 bar_size(const struct pci_function *fn, int bar)
{
	return bar == MSIX_BAR ? MSIX_BAR_SIZE : fn->model->bar_size[bar];
}

void pci_set_device(struct pci_function *fn, u16 device)
{
	config_define(fn, PCI_DEVICE_ID, 2, device, 0);
}

static void define_express(struct pci_function *fn)
{
	config_define(fn, MSIX_CAP + PCI_CAP_LIST_NEXT, 1, EXPRESS_CAP, 0);
	config_define(fn, EXPRESS_CAP, 1, PCI_CAP_ID_EXP, 0);
	config_define(fn, EXPRESS_CAP + PCI_EXP_FLAGS, 2, PCI_EXP_TYPE_RC_END << 4 | 2, 0);
	config_define(fn, EXPRESS_CAP + PCI_EXP_DEVCTL, 2, PCI_EXP_DEVCTL_RELAX_EN,
		      PCI_EXP_DEVCTL_RELAX_EN);

	/* With no root port in sight, Linux leaves it to the hypervisor to enable AtomicOps. */
	config_define(fn, EXPRESS_CAP + PCI_EXP_DEVCTL2, 2, PCI_EXP_DEVCTL2_ATOMIC_REQ,
		      PCI_EXP_DEVCTL2_ATOMIC_REQ);
}

void pci_init(struct pci_function *fn, int socket)
{
	const struct pci_model *model = fn->model;

	fn->socket = socket;
	config_define(fn, PCI_VENDOR_ID, 4, model->device << 16 | model->vendor, 0);
	config_define(fn, PCI_COMMAND, 2, 0,
		      PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
	config_define(fn, PCI_STATUS, 2, PCI_STATUS_CAP_LIST, 0);
	config_define(fn, PCI_CLASS_REVISION, 4, model->class << 8, 0);
	config_define(fn, PCI_SUBSYSTEM_VENDOR_ID, 4, 1 << 16 | model->vendor, 0);
	for (int bar = 0; bar <= MSIX_BAR; bar++)
		config_define(fn, PCI_BASE_ADDRESS_0 + 4 * bar, 4, 0, -bar_size(fn, bar));

	config_define(fn, PCI_CAPABILITY_LIST, 1, MSIX_CAP, 0);
	config_define(fn, MSIX_CAP, 1, PCI_CAP_ID_MSIX, 0);
	config_define(fn, MSIX_CAP + PCI_MSIX_FLAGS, 2, PCI_VECTORS - 1,
		      PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
	config_define(fn, MSIX_CAP + PCI_MSIX_TABLE, 4, MSIX_BAR, 0);
	config_define(fn, MSIX_CAP + PCI_MSIX_PBA, 4, MSIX_PBA | MSIX_BAR, 0);
	for (int i = 0; i < PCI_VECTORS; i++)
		fn->msix[i][PCI_MSIX_ENTRY_VECTOR_CTRL / 4] = PCI_MSIX_ENTRY_CTRL_MASKBIT;
	if (model->express)
		define_express(fn);
}

void pci_collect_replies(void)
{
	char text[256];
	ssize_t length = read(pci_qtest, text, sizeof(text));

	if (length <= 0)
		exit(0);
	while (length--)
		unanswered -= text[length] == '\n';
}

static void deliver_pending(struct pci_function *fn)
{
	u32 flags = config_get(fn, MSIX_CAP + PCI_MSIX_FLAGS, 2);

	if (!(flags & PCI_MSIX_FLAGS_ENABLE))
		fn->pending = 0;
	if (flags & PCI_MSIX_FLAGS_MASKALL)
		return;

	for (int i = 0; i < PCI_VECTORS; i++) {
		const u32 *entry = fn->msix[i];

		if (!(fn->pending & BIT(i)) ||
		    entry[PCI_MSIX_ENTRY_VECTOR_CTRL / 4] & PCI_MSIX_ENTRY_CTRL_MASKBIT)
			continue;
		fn->pending &= ~BIT(i);
		unanswered++;
		dprintf(pci_qtest, "writel %#x %#x\n", entry[PCI_MSIX_ENTRY_LOWER_ADDR / 4],
			entry[PCI_MSIX_ENTRY_DATA / 4]);
	}
}

void pci_interrupt(struct pci_function *fn, unsigned int vector)
{
	fn->pending |= BIT(vector);
	deliver_pending(fn);
}

bool pci_is_master(const struct pci_function *fn)
{
	return config_get(fn, PCI_COMMAND, 2) & PCI_COMMAND_MASTER;
}

static u8 *dma_target(struct pci_function *fn, u64 address, size_t size)
{
	if (!pci_is_master(fn)) {
		if (!fn->runaway)
			violation("DMA at %#llx while bus mastering is off", address);
		return NULL;
	}
	for (int i = 0; i < REGIONS; i++) {
		u64 offset = address - ram.address[i];

		if (offset < ram.size[i] && size <= ram.size[i] - offset)
			return ram_base[i] + offset;
	}
	violation("DMA of %zu bytes at %#llx, which is not RAM", size, address);
	return NULL;
}

void pci_dma_read(struct pci_function *fn, u64 address, void *to, size_t size)
{
	const u8 *from = dma_target(fn, address, size);

	if (!from)
		memset(to, 0xff, size);
	else if (size == 4 && !(address % 4))	/* A doorbell record must not be read in parts. */
		memcpy(to, &(u32){ atomic_load((const atomic_uint *)from) }, size);
	else
		memcpy(to, from, size);
}

/* The last byte lands last: rings keep their ownership there, and benchmarks poll it. */
void pci_dma_write(struct pci_function *fn, u64 address, const void *from, size_t size)
{
	u8 *to = size ? dma_target(fn, address, size) : NULL;

	if (!to)
		return;
	memcpy(to, from, size - 1);
	atomic_store((atomic_uchar *)&to[size - 1], ((const u8 *)from)[size - 1]);
}

static void map_ram(const struct ram_layout *layout, const int *fds)
{
	if (!memcmp(layout, &ram, sizeof(ram)))
		return;
	for (int i = 0; i < REGIONS; i++) {
		if (ram.size[i])
			munmap(ram_base[i], ram.size[i]);
		if (!layout->size[i])
			continue;
		ram_base[i] = mmap(NULL, layout->size[i], PROT_READ | PROT_WRITE, MAP_SHARED,
				   fds[i], layout->offset[i]);
		if (ram_base[i] == MAP_FAILED)
			err(1, "cannot map the guest's RAM");
	}
	ram = *layout;
}

static void reply(struct pci_function *fn, u64 value)
{
	struct message message = { .type = REPLY, .length = sizeof(value), .value = value };

	send(fn->socket, &message, HEADER_SIZE + sizeof(value), 0);
}

static void access_config(struct pci_function *fn, const struct message *message)
{
	u32 offset = message->config.offset, size = message->config.size;

	if (size > 4 || offset > sizeof(fn->config) - size)
		return reply(fn, ~0U);

	for (u32 i = 0; message->type == CONFIG_WRITE && i < size; i++) {
		u8 *byte = &fn->config[offset + i];

		*byte ^= (*byte ^ message->config.value >> 8 * i) & fn->writable[offset + i];
	}
	deliver_pending(fn);
	reply(fn, config_get(fn, offset, size));
}

static void access_msix(struct pci_function *fn, u32 offset, const struct message *message)
{
	u64 value = offset == MSIX_PBA ? fn->pending : 0;

	/* As on a bus, this access pushes earlier interrupts ahead of it. */
	while (unanswered)
		pci_collect_replies();

	if (offset + message->bar.size <= sizeof(fn->msix)) {
		if (message->type == BAR_WRITE)
			memcpy((u8 *)fn->msix + offset, &message->bar.value, message->bar.size);
		memcpy(&value, (u8 *)fn->msix + offset, message->bar.size);
	}
	deliver_pending(fn);
	reply(fn, value);
}

static void access_bar(struct pci_function *fn, const struct message *message)
{
	size_t size = message->bar.size;
	u64 value = message->bar.value;

	for (int bar = 0; bar <= MSIX_BAR; bar++) {
		u64 offset = message->bar.address - config_get(fn, PCI_BASE_ADDRESS_0 + 4 * bar, 4);

		if (offset >= bar_size(fn, bar))
			continue;
		if (bar == MSIX_BAR) {
			access_msix(fn, offset, message);
		} else if (message->type == BAR_WRITE) {
			reply(fn, 0);
			fn->model->write(fn, bar, offset, (u8 *)&value, size);
		} else {
			value = 0;
			fn->model->read(fn, bar, offset, (u8 *)&value, size);
			reply(fn, value);
		}
		return;
	}
	reply(fn, ~0ULL);
}

bool pci_serve(struct pci_function *fn)
{
	int fds[REGIONS] = {}, count = 0;
	struct message message;
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(fds))];
	} rights;
	struct msghdr envelope = {
		.msg_iov = &(struct iovec){ &message, HEADER_SIZE },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights),
	};

	if (recvmsg(fn->socket, &envelope, MSG_WAITALL) != HEADER_SIZE)
		return false;
	if (message.length > sizeof(message) - HEADER_SIZE || message.type > RESET)
		errx(1, "QEMU's proxy protocol has changed: message %u of %llu bytes",
		     message.type, message.length);
	if (message.length &&
	    recv(fn->socket, &message.value, message.length, MSG_WAITALL) != message.length)
		return false;
	if (CMSG_FIRSTHDR(&envelope)) {
		count = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(fds, CMSG_DATA(&rights.header), count * sizeof(int));
	}

	if (message.type == MAP_RAM)
		map_ram(&message.ram, fds);
	else if (message.type == CONFIG_READ || message.type == CONFIG_WRITE)
		access_config(fn, &message);
	else if (message.type == BAR_READ || message.type == BAR_WRITE)
		access_bar(fn, &message);
	else if (message.type == RESET)	/* It comes only at power-on: guests do not reboot. */
		reply(fn, 0);

	while (count--)
		close(fds[count]);
	return true;
}
