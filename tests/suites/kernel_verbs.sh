# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The kernel verbs, by the cases of tests/verbs_client.

# shellcheck source=tests/lib/shortage.sh
. /keel/tests/lib/shortage.sh
# shellcheck source=tests/lib/verbs_client.sh
. /keel/tests/lib/verbs_client.sh

in_brief roce iwarp
in_full_only {roce,iwarp}.one_device iwarp.loss

# The cases that a plain "make test" runs on the test kernel.
BRIEF_CASES='@(*irqs_off|destroy_*|chains_softirq|kinds_of_memory|scatterlists|read_destroyed)'

FAILSLAB=/sys/kernel/debug/failslab

all_cases() {
	local name status=0

	load_cases "$@"
	for name in $(<$CONTROL/cases); do
		# shellcheck disable=SC2053
		[[ $KERNEL != debug || -z ${BRIEF-} || $name == $BRIEF_CASES ]] || continue
		run_case "$name" || status=1
	done
	return $status
}

# The link is spoilt only after connecting, since a lost CM message costs seconds.
with_loss() {
	local name

	load_cases "$@"
	for name in storage storage_irqs_off; do
		netem loss 0%
		echo $name >$CONTROL/prepare
		netem loss 5%
		run_case $name
	done
	[[ ${LINK_TYPE-} == siw ]] || expect_gt 'retransmissions' "$(counter ra retransmitted_pkts)" 0
}

none_left() {
	(($(<$FAILSLAB/times) == 0))
}

# starve LABEL CASE SPARED PERCENT TIMES: once that many frames have been spared, that share of
# them cannot be allocated, that often.
starve() {
	echo "$2" >$CONTROL/prepare
	echo $(($3 * FRAME_SIZE + 1)) >$FAILSLAB/space
	echo "$4" >$FAILSLAB/probability
	echo "$5" >$FAILSLAB/times
	[[ $1 != while_idle ]] || wait_for none_left
	run_case "$2" "$1"
	none_left || fail "the case ended before its allocations had failed"
}

# The first request of bad_requests is alone, and its ACK is the second frame. The probes that
# follow would use up the retries, if they spent any.
starve_roce() {
	starve now_and_then storage 0 20 40
	starve after_lost_ack bad_requests 1 100 100
}

# An initiator that has heard nothing yet repeats its first message.
starve_iwarp() {
	starve now_and_then storage 0 50 10
	starve in_a_row storage 10 100 8
	starve while_idle chains_softirq 0 100 1
}

# with_shortage FUNCTION CACHE TOPOLOGY...: the slab cache is that of the protocol's frames.
with_shortage() {
	local cache=/sys/kernel/slab/$2

	set_faults failslab/{probability=0,verbose=0,space=0,times=0,cache-filter=Y}
	load_cases "${@:3}"
	defer eval "echo 0 >$cache/failslab"
	echo 1 >"$cache/failslab"
	FRAME_SIZE=$(<"$cache/object_size") "$1"
}

add_test roce all_cases topo_two_nics
add_test roce.one_device all_cases topo_single
add_test roce.loss with_loss topo_two_nics
add_test iwarp all_cases iwarp_on topo_two_nics
add_test iwarp.one_device all_cases iwarp_on topo_single
add_test iwarp.loss with_loss iwarp_on topo_two_nics
add_test shortage.roce with_shortage starve_roce skbuff_head_cache topo_two_nics
add_test shortage.iwarp with_shortage starve_iwarp skbuff_fclone_cache iwarp_on topo_two_nics

# expect_calls CALLS COMMAND...: see tests/verbs_client/clients.c.
expect_calls() {
	"${@:2}"
	expect_eq "the calls for '${*:2}'" "$(<$CONTROL/calls)" "$1"
}

set_clients() {
	echo "$1" >$CONTROL/clients
}

test_clients() {
	load_cases topo_single
	expect_calls '+1:r0 +2:r0' set_clients 2
	expect_calls '+1:w0 +2:w0' rdma link add w0 type siw netdev d0
	expect_calls '+3:r0 +3:w0' set_clients 3
	expect_calls '-3:r0 -1:r0' rdma link delete r0
	expect_calls '-3:w0' set_clients 1
	expect_calls '+2:w0 +3:w0' set_clients 3
	expect_calls '+1:r1 +2:r1 +3:r1' add_device a r1 d0
	expect_calls '-3:w0 -1:w0' rdma link delete w0
	expect_calls '-3:r1 -1:r1' set_clients 0
	expect_calls '' rdma link delete r1
}
