# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# This guest against one that runs the in-tree siw, in both roles.

needs_peer
in_brief rping

# shellcheck source=tests/lib/cm-peer.sh
. /keel/tests/lib/cm-peer.sh

add_siw_on_cable() {
	use_iwarp
	add_device a re eth0
}

# rping sends, reads and writes, and checks every byte. siw takes a CRC if it is asked. Over
# MPA revision 1 it gives rping's server no reads, so that is left to the suite "iwarp".
test_rping() {
	add_siw_on_cable
	peer add_siw_on_cable
	rping_to_peer 203.0.113. -S 65000
	rping_from_peer 2001:db8:e:: -S 65000
	[[ $STACK == keel ]] || return 0

	set_iwarp crc 1
	rping_to_peer 2001:db8:e:: -S 5001
	rping_from_peer 203.0.113. -S 5001
	expect_gt rcvd_frames "$(counter re rcvd_frames)" 400
}
