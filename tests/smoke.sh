# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A little of each part of Keel, for a kernel that does not get the whole of tests/suites.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh
# shellcheck source=tests/lib/nvme.sh
. /keel/tests/lib/nvme.sh

test_roce() {
	topo_pair
	move_data rc
	pingpong ud
	rping_ends
}

test_iwarp() {
	iwarp_on topo_pair
	set_iwarp crc 1
	rping_ends
}

test_jobs() {
	topo_pair
	between_ends job_traffic every_operation
}

test_paging() {
	topo_pair
	between_ends paging '@(every_operation|bad_ranges|forked)'
	between_ends paging_stalls '@(deregistration|death)'
}

test_consumers() {
	topo_single
	load_every_consumer
	nvme_ends --nr-io-queues=1
	check_data 65536
}
