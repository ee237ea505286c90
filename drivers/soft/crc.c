// SPDX-License-Identifier: GPL-2.0

#include "crc.h"

u32 soft_crc_accelerate(struct crypto_shash *accelerator, u32 crc, const void *data, u32 length)
{
	SHASH_DESC_ON_STACK(desc, accelerator);

	desc->tfm = accelerator;
	crypto_shash_import(desc, &crc);
	crypto_shash_update(desc, data, length);
	crypto_shash_export(desc, &crc);
	return crc;
}
EXPORT_SYMBOL_GPL(soft_crc_accelerate);

/*
 * A driver is used only if its state is the bare CRC, which is what it will be handed.
 * The generic one is a longer way to @plain.
 */
struct crypto_shash *soft_crc_open(const char *name, soft_crc_fn *plain)
{
	static const u8 text[] = "keel";
	struct crypto_shash *accelerator;

	if (KERNEL_HAS_CRC32C)
		return NULL;
	accelerator = crypto_alloc_shash(name, 0, 0);
	if (IS_ERR(accelerator))
		return NULL;
	if (!strstr(crypto_shash_driver_name(accelerator), "-generic") &&
	    crypto_shash_statesize(accelerator) == sizeof(u32) &&
	    soft_crc_accelerate(accelerator, 1, text, sizeof(text)) == plain(1, text, sizeof(text)))
		return accelerator;
	crypto_free_shash(accelerator);
	return NULL;
}
EXPORT_SYMBOL_GPL(soft_crc_open);
