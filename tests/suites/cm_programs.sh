# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Stock programs that use rdma_cm.

in_brief

pair_for_cm() {
	keel_only "rxe works only in the initial namespace"
	topo_pair
}

# both PROGRAM 'SERVER-OPTIONS' 'CLIENT-OPTIONS' OPTION...
# shellcheck disable=SC2086
both() {
	cm_server "$1" $2 "${@:4}"
	cm_client "$1" $3 "${@:4}"
	finish_both
}

# mckey sleeps for three seconds after joining, so it runs beside the others.
start_mckey() {
	spawn b mckey -m 233.252.0.1 -b "$ADDR_B" -C 5 >/tmp/receiver 2>&1
	RECEIVER=$!
	wait_for file_has /proc/$RECEIVER/net/igmp 0100FCE9
	spawn a stdbuf -oL mckey -m 233.252.0.1 -b "$ADDR_A" -C 5 -s -o >/tmp/sender 2>&1
	SENDER=$!
	wait_for file_has /tmp/sender 'joined dgid'
	not file_has /proc/$SENDER/net/igmp 0100FCE9
}

finish_mckey() {
	reap "$SENDER"
	reap "$RECEIVER"
	expect_match "$(</tmp/sender)$(</tmp/receiver)" 'transfers complete.*transfers complete'
}

test_librdmacm() {
	pair_for_cm
	start_mckey
	both ucmatose '' "-s $ADDR_B" -c 4 -C 5 -m
	expect_match "$(</tmp/a.out)" 'data transfers complete.*migrating'
	both udaddy '' "-s $ADDR_B" -c 2 -C 5
	expect_match "$(</tmp/a.out)" 'data transfers complete'

	# Synchronous ids, which the library migrates.
	cm_server rdma_server -s ::
	cm_client rdma_client -s "$ADDR6_B"
	finish_both
	expect_match "$(</tmp/a.out)$(</tmp/b.out)" 'rdma_client: end 0.*rdma_server: end 0'
	both rstream '' "-s $ADDR_B" -I 1 -C 5 -S 5000 -T v
	expect_match "$(</tmp/a.out)" 'custom +4.8k'
	finish_mckey
}

test_perftest_and_libfabric() {
	pair_for_cm
	cm_perftest write_bw -n 10 -s 4096 -q 2
	fabric_pingpong verbs msg
}

# UCX joins its RC QPs through UD, where it takes the IP version from the completion's SL.
# Debian 13's would load the libraries of a GPU, and start MPI if it had no terminal.
test_ucx() {
	local perftest=(sh -c 'exec ucx_perftest "$@" </dev/ptmx' -)

	pair_for_cm
	export UCX_TLS=rc_verbs,ud_verbs UCX_MODULES=ib,rdmacm
	spawn b env UCX_NET_DEVICES=rb:1 "${perftest[@]}" -p "$PORT" >/tmp/b.out 2>&1
	SERVER=$!
	wait_listening $SERVER "$PORT"
	cm_client env UCX_NET_DEVICES=ra:1 "${perftest[@]}" "$ADDR_B" -p "$PORT" -t tag_lat -n 10 \
		-w 1 -s 65536
	finish_both
	expect_match "$(</tmp/a.out)" 'Final: +10 '
}

test_resources_and_filter() {
	local ids

	pair_for_cm
	cm_server rping -s -a "$ADDR_B" -p 7000
	cm_client rping -c -a "$ADDR_B" -p 7000
	wait_for qp_ready "$CLIENT" a
	kill -STOP "$CLIENT"
	ids=$(a rdma resource show cm_id)$'\n'$(b rdma resource show cm_id)
	expect_match "$ids" "link ra/1 cm-idn [0-9]+ lqpn [1-9][0-9]* qp-type RC state CONNECT ps TCP \
pid $CLIENT comm rping src-addr $ADDR_A:([0-9]+) dst-addr $ADDR_B:7000"
	expect_match "$ids" "link rb/1 cm-idn [0-9]+ lqpn [1-9][0-9]* qp-type RC state CONNECT ps TCP \
pid $SERVER comm rping src-addr $ADDR_B:7000 dst-addr $ADDR_A:${BASH_REMATCH[1]}"
	expect_match "$ids" "state LISTEN ps TCP pid $SERVER comm rping src-addr $ADDR_B:7000"
	slay "$CLIENT" "$SERVER"
	wait_for eval "[[ -z \$(a rdma resource show cm_id)\$(b rdma resource show cm_id) ]]"
	filtered
}

dropped_by_rule() {
	[[ $(b nft list table inet keel) =~ counter\ packets\ [1-9] ]]
}

# A firewall sees RoCE packets at raw priority. Once the rule has gone, a retry gets through.
filtered() {
	local before

	rping_server "$ADDR_B"
	b nft 'table inet keel { chain in { type filter hook prerouting priority raw;
		udp dport 4791 counter drop; }; }'
	before=$(counter rb rcvd_pkts)
	cm_client rping -c -a "$ADDR_B" -C 5 -V
	wait_for dropped_by_rule
	expect_eq rcvd_pkts "$(counter rb rcvd_pkts)" "$before"
	b nft delete table inet keel
	finish_both
}
