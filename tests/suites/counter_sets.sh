# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# "rdma statistic qp" on the software providers.

# shellcheck source=tests/lib/counter_sets.sh
. /keel/tests/lib/counter_sets.sh

in_brief by_hand
in_full_only by_type

COUNTED=rcvd_bytes

on_pair() {
	keel_only "rxe and siw have no counter sets"
	topo_pair
	"$@"
}

add_test by_hand on_pair bound_by_hand
add_test by_type on_pair bound_automatically type '[3]'
add_test by_pid on_pair bound_automatically type,pid '[1,2]'
add_test iwarp iwarp_on on_pair bound_by_hand

test_removal() {
	on_pair b rdma statistic qp set link rb/1 auto pid on
	start_writes 2
	expect_eq 'the sets' "$(sets length)" 1
	b rdma link delete rb
}
