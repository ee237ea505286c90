# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A host for users to share.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

# among_users rxe|siw PROGRAM CASE-GLOB: on one device, in a namespace whose settings may be changed.
among_users() {
	keel_only "the in-tree stack has no shares, and gives no reasons"
	ip netns add a
	# shellcheck disable=SC2034
	NS_A=a NS_B=a
	ip_at a 'link set lo up'
	hasten_orphans a
	LINK_TYPE=$1 topo_single
	on_one_device "$2" "$3"
}
