# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# UC, UD and multicast.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

test_all_cases() {
	topo_pair
	on_both_paths unreliable
	use_ipv6
	on_one_device unreliable 'ud_@(sizes|header_and_reply|multicast)'

	# Within one namespace the in-tree stack sends IPv6 to its own MAC address.
	[[ $STACK == intree ]] || between_ends unreliable 'ud_@(sizes|header_and_reply|multicast)'
}
