# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Stock programs that use rdma_cm.

in_brief librdmacm
in_full_only open_mpi ucx_on_macvlan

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
# ucx_ends [VARIABLE=VALUE...]: the variables are for end b.
ucx_ends() {
	local perftest=(sh -c 'exec ucx_perftest "$@" </dev/ptmx' -)

	export UCX_TLS=rc_verbs,ud_verbs UCX_MODULES=ib,rdmacm
	spawn b env "$@" "${perftest[@]}" -p "$PORT" >/tmp/b.out 2>&1
	SERVER=$!
	wait_listening $SERVER "$PORT"
	cm_client "${perftest[@]}" "$ADDR_B" -p "$PORT" -t tag_lat -n 10 -w 1 -s 65536
	finish_both
	expect_match "$(</tmp/a.out)" 'Final: +10 '
}

contain_b() {
	keel_only "rxe works only in the initial namespace"
	NS_B=b
	ip netns add $NS_B
	hasten_orphans $NS_B
}

# End a is the host and end b a container, in shared mode. Each sees both devices, of which
# the other's comes first for the host, and nobody tells UCX which to take.
host_and_container() {
	contain_b
	ip link add va type veth peer name vb netns b
	set_ends ra rb 192.0.2.1 192.0.2.2 2001:db8::1 2001:db8::2
	link_up va vb
	add_device b rb vb
	add_device a ra va
}

test_ucx() {
	host_and_container
	ucx_ends
}

# UCX looks only at devices that have a GID 0, which is the host's here, or the one that it is told.
test_ucx_on_macvlan() {
	local hint

	contain_b
	ip_at a 'link add d0 up type dummy' \
		'link add link d0 name ua type macvlan mode bridge' \
		'link add link d0 name ub netns b type macvlan mode bridge'
	set_ends r0 r0 192.0.2.1 192.0.2.2 2001:db8::1 2001:db8::2
	link_up ua ub
	add_device a r0 d0
	hint=$(b keelctl doctor | grep -o 'UCX_IB_GID_INDEX=[0-9]*')
	ucx_ends "$hint"
}

# The second rank is started as if by ssh, and on a host of another name.
test_open_mpi() {
	host_and_container
	cat >/tmp/rsh <<-'END'
		#!/bin/sh
		shift
		exec ip netns exec b unshare --uts sh -c "hostname b; $*"
	END
	chmod +x /tmp/rsh
	export UCX_TLS=rc_verbs,ud_verbs,self UCX_MODULES=ib,rdmacm
	mpirun --allow-run-as-root --host "localhost,$ADDR_B" --mca plm_rsh_agent /tmp/rsh \
		--bind-to none --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any \
		--mca btl self --mca osc ucx --mca mtl '^psm,psm2,ofi' -x UCX_TLS -x UCX_MODULES \
		NPopenmpi -i -l 4096 -u 4096 -n 3 -p 0 -o /tmp/figures 2>&1 | tee /tmp/out
	expect_match "$(</tmp/out)" 'Integrity check passed'
	expect_gt 'the packets of the host' "$(counter ra sent_pkts)" 10
	expect_gt 'the packets of the container' "$(counter rb sent_pkts)" 10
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
