# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The commands and methods that only newer libraries use.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

in_brief quick
in_full_only slow

by_hand() {
	keel_only "this kernel's stack may not have them"
	topo_pair
	on_one_device newer_calls "$1"
}

add_test quick by_hand '!(slow_*)'
add_test slow by_hand 'slow_*'
