#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: nm OBJECT... | exports.sh SYMVERS
#
# Print the C file that exports each function of the objects which the in-tree stack exports too.
#
# A consumer loads only if each import has the CRC that it was built against. The CRC that the
# build would compute depends on which other headers the exporting file includes, so it is almost
# never that one. So the kernel's own is copied from its Module.symvers, with the licence and the
# namespace. That file comes with the headers that the facade is compiled against, and a consumer
# that was built for other layouts is still refused.

set -eu

cat <<'END'
#include <linux/export-internal.h>

#ifdef SYMBOL_FLAGS
#define FACADE_EXPORT(name, section, flags, namespace) \
	KSYMTAB_FUNC(name, namespace); SYMBOL_FLAGS(name, flags)
#define FACADE_CRC(name, section, crc) SYMBOL_CRC(name, crc)
#else
#define FACADE_EXPORT(name, section, flags, namespace) KSYMTAB_FUNC(name, section, namespace)
#define FACADE_CRC(name, section, crc) SYMBOL_CRC(name, crc, section)
#endif

#ifndef CONFIG_MODVERSIONS
#undef FACADE_CRC
#define FACADE_CRC(name, section, crc) asm("")
#endif

END

awk 'FILENAME == "-" { if ($2 == "T") defined[$3]; next }
	$2 in defined && $3 ~ /^drivers\/infiniband\/core\// {
		gpl = $4 == "EXPORT_SYMBOL_GPL"
		section = gpl ? "_gpl" : ""
		printf "FACADE_EXPORT(%s, \"%s\", %d, \"%s\");\n", $2, section, gpl, $5
		printf "FACADE_CRC(%s, \"%s\", %s);\n", $2, section, $1
	}' - "$1"
