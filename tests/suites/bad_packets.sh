# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Malformed RoCEv2 packets, from one namespace of the guest to the other.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

test_all_cases() {
	topo_pair
	between_ends bad_packets '!(posing_*)'
	ip_at b "addr add $ADDR_A/32 dev vb"
	between_ends bad_packets posing_as_local_peer
	use_ipv6
	between_ends bad_packets '@(undamaged|damaged_headers)'
}
