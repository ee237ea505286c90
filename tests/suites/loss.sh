# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# RC across a link that loses 1% of its packets and reorders others.

in_brief verified
in_full_only write send atomic

retransmissions() {
	local name=retransmitted_pkts

	[[ $STACK == keel ]] || name=completer_retry_err
	echo $(($(counter ra $name) + $(counter rb $name)))
}

# The pingpongs and ib_write_lat exit without a farewell. If their last acknowledgement
# is lost, the other end retries against a QP that is gone, on any RDMA device.
last_ack_lost() {
	[[ $(</tmp/a.out)$(</tmp/b.out) =~ 'retry counter exceeded'|'Failed status 12' &&
		$(</tmp/a.out)$(</tmp/b.out) =~ ' iters in '|' t_typical'.*$'\n'\ +[0-9]+\ +[0-9]+ ]]
}

# Loss is random, so repeat the traffic until a run has both met it and come through.
survives() {
	local before try

	for try in {1..10}; do
		before=$(retransmissions)
		if "$@"; then
			(($(retransmissions) == before)) || return 0
		else
			last_ack_lost || return
			slay "$CLIENT" "$SERVER"
		fi
	done
	fail "no retransmission was counted in $try runs of: $*"
}

# lossy LINE...: each line of bash is one kind of traffic.
lossy() {
	local traffic

	topo_pair
	netem loss 1% delay 1ms reorder 5%
	for traffic; do
		eval "survives $traffic"
	done
}

add_test verified lossy 'move_data rc'
add_test pingpong lossy 'pingpong rc -n 50 -s 8192' 'pingpong srq -n 50 -s 8192 -q 4'
for verb in write read send; do
	add_test $verb lossy "perftest ${verb}_bw -n 50 -s 8192 -t 16" \
		"perftest ${verb}_lat -n 50 -s 8192"
done
add_test atomic lossy 'perftest atomic_bw -n 300' 'perftest atomic_lat -n 200'
