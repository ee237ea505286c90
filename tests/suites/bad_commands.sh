# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Malformed calls on the device file.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

test_all_cases() {
	topo_single
	on_one_device bad_commands
}
