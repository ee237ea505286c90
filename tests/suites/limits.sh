# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Memlock, the rdma cgroup, SIGKILL and the removal of a device in use.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

test_all_cases() {
	topo_pair
	between_ends limits
	on_one_device limits '@(killed_at_random|device_deleted)'
}
