# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# FLUSH to persistent memory. The guest needs an NVDIMM: testing.md has the command.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

ND=/sys/bus/nd

# What "ndctl create-namespace --mode devdax" does.
make_device_dax() {
	local seed

	modprobe -a nfit dax_pmem device_dax
	wait_for test -e $ND/devices/namespace0.0
	seed=$(<$ND/devices/region0/dax_seed)
	cat /proc/sys/kernel/random/uuid >"$ND/devices/$seed/uuid"
	echo pmem >"$ND/devices/$seed/mode"
	echo namespace0.0 >"$ND/devices/$seed/namespace"
	echo "$seed" >$ND/drivers/dax_pmem/bind
	wait_for test -e /dev/dax0.0
}

test_flush() {
	[[ -e /sys/firmware/acpi/tables/NFIT ]] || skip "the guest has no NVDIMM"
	make_device_dax
	topo_pair
	DAX=/dev/dax0.0 on_both_paths flush persistence
}
