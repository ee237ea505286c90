# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The emulated ConnectX card under the real mlx5_core. The tests named control.* drive it with
# the kernel's mlx5_ib, and so test the card; those named keel.* do the same with keel_connectx.
# After each test the card must have seen no violation and hold nothing, and no page be pinned.

needs_card connectx
in_brief keel.{short,shortage.binding}

# shellcheck source=tests/lib/card_suite.sh
. /keel/tests/lib/card_suite.sh

bandwidth() {
	perftests
	[[ $STACK == intree ]] || return 0

	# The client of ib_send_bw leaves a CQ, whose UAR libmlx5 and mlx5_ib then try to free.
	expect_eq 'other violations' "$(sed -n '/DEALLOC_UAR.*in use/d; /^violation/p' "$CARD_LOG")" ''
	ask_card reap
	ask_card clear
}

every_byte() {
	transfers rc uc ud
}

# The other cases of these programs need windows, resizing, SQD, or the counters of keel_roce.
semantics() {
	topo_ports

	# mlx5_ib turns loopback on only for a second context, and multicast needs it.
	watch_events a "$DEV_A"
	cases card_objects lists
	cases reliable sizes megabytes small_mtu inline_data unsignalled full_queue \
		fence more_reads_than_allowed notifications errors_count_as_solicited atomics psn_wraps \
		receiver_not_ready late_responder
	cases unreliable uc_sizes ud_sizes ud_multicast ud_send_errors
	cases protection bad_local_memory bad_remote_memory short_receive qp_access_flags \
		misaligned_atomic chosen_iova
	cases queues srq_is_shared srq_limit drain_on_srq flush_order late_receives_are_flushed \
		communication_established reset_and_reuse destroy_with_unread_events
	cases_passed
}

large_pages() {
	topo_ports
	between_ends card_objects huge_pages
	grep -E '^CREATE_MKEY port=1 .* len=0x3fdcd8 .*log_page_size=0x1[5-9a-f]' "$CARD_LOG"
}

lossy() {
	lose_packets b out_of_sequence
}

vlan() {
	over_vlan ud
	grep '^SET_ROCE_ADDRESS .* vlan_valid=0x1 vlan_id=0x28 ' "$CARD_LOG"
	expect_eq 'QPs of priority 5' "$(grep -c '^INIT2RTR_QP .*eth_prio=0x5 ' "$CARD_LOG")" 2
}

resource_dump() {
	local qpn

	dump_resources
	printf -v qpn '%#x .*remote_qpn=%#x' "${QPNS[@]}"
	grep "^INIT2RTR_QP port=0 object=$qpn " "$CARD_LOG"
	[[ $STACK == keel ]] || return 0

	# Only port 0 has write combining.
	expect_match "$(a rdma -dd resource show ctx dev "$DEV_A" pid "$CLIENT")" 'doorbell_pages 8 '
	expect_match "$(b rdma -dd resource show ctx dev "$DEV_B")" 'doorbell_pages 1 '
}

add_test keel.short with keel_connectx short
add_workloads pingpongs bandwidth every_byte loopback semantics large_pages lossy vlan \
	resource_dump software port_events
add_mac_changes
add_test keel.guid with keel_connectx guid_beside_software

# The card's checksums and TCP segmentation, which the receiving kernel checks.
test_ethernet() {
	copy_by_tcp
	expect_match "$(a ethtool -S p0)" ' tx_tso_packets: [1-9]'
}

# Leave what a driver tells the card in /tmp/DRIVER.bind and /tmp/DRIVER.use.
record_contexts() (
	use_driver "$1"
	topo_port

	# mlx5_ib makes some objects of its own when they are first needed.
	on_one_device card_objects every_kind
	cp "$CARD_LOG" "/tmp/$1.bind"
	clear_card_log
	on_one_device card_objects every_kind
	use_ipv6
	on_one_device card_objects every_kind
	cp "$CARD_LOG" "/tmp/$1.use"
	card_clean_up
)

test_contexts() {
	compare_drivers record_contexts 500
}

# The two faults that the resolver exists for. On a card the MAC alone decides where a packet
# goes, so a wrong one is fatal where a software device may get away with it.

two_ports() {
	topo_ports flat
	((${1#ipv} == 4)) || use_ipv6
}

in_vrf() {
	topo_port red
	((${1#ipv} == 4)) || use_ipv6
}

connects() {
	"$1" "$2"
	if [[ $1 == two_ports ]]; then
		counted 1 received 10 rping_both -I "$ADDR_A"
		counted 1 received 300 move_data rc
		move_data ud
	else
		counted 0 looped 20 rping_both
		counted 0 looped 20 rping_both -I "$ADDR_A"
	fi
}

start_intree_rping() {
	"$1" "$2"
	rping_server "$ADDR_B"
	cm_client rping -c -a "$ADDR_B" -I "$ADDR_A" -C 5 -V -v
}

# It asks by ARP, which the other port does not answer for an address of its own host.
never_resolves() {
	start_intree_rping "$@"
	not reap "$CLIENT"
	expect_match "$(</tmp/a.out)" 'RDMA_CM_EVENT_ADDR_ERROR, error -110'
}

# misdirects SETUP FAMILY NETDEV: it sends the request to that MAC, and then again, as nothing takes it.
misdirects() {
	local sent looped received

	sent=$(card_counter 0 sent) looped=$(card_counter 0 looped) received=$(card_counter 1 received)
	start_intree_rping "$1" "$2"
	wait_for counter_exceeds 0 sent $((sent + 1))
	expect_eq 'the destination' "$(card_counter 0 last_mac)" "$(mac_of a "$3" | tr -d :)"
	expect_eq 'what port 0 looped' "$(card_counter 0 looped)" "$looped"
	expect_eq 'what port 1 received' "$(card_counter 1 received)" "$received"
}

for family in ipv4 ipv6; do
	add_test keel.two_ports.$family with keel_connectx connects two_ports $family
	add_test keel.in_vrf.$family with keel_connectx connects in_vrf $family
done
add_test control.two_ports.ipv4 with mlx5_ib never_resolves two_ports ipv4
add_test control.two_ports.ipv6 with mlx5_ib misdirects two_ports ipv6 p0
add_test control.in_vrf.ipv4 with mlx5_ib misdirects in_vrf ipv4 red
add_test control.in_vrf.ipv6 with mlx5_ib misdirects in_vrf ipv6 red

# The network driver sends these too, when it likes. Steering is its alone.
SHARED_COMMANDS='ACCESS_REG|QUERY_(VPORT|Q)_COUNTER|MODIFY_NIC_VPORT_CONTEXT'
FOREIGN_COMMANDS='.*_FLOW_.*'

# A verb fails if its command does, unless it destroys. libmlx5 tries again to open a context.
use_every_kind() {
	local status=0

	card_objects every_kind "/$DEV_A/$ADDR_A" || status=$?
	case ${1-} in
	CREATE_* | ALLOC_PD | MODIFY_RMP | ATTACH_* | *2INIT_QP | *2RT?_QP) expect_eq status $status 1 ;;
	'' | DESTROY_* | DEALLOC_*) expect_eq status $status 0 ;;
	esac
}

# mlx5_core frees the kernel's UAR for the provider, and does not try twice.
bind_and_unbind() {
	try_binding "$@"
	[[ ${1-} != DEALLOC_UAR ]] || ask_card reap
}

# The card has made the key, but says so too late. mlx5_core waits for a minute.
time_out() {
	topo_port
	ask_card stall CREATE_MKEY
	use_every_kind CREATE_MKEY
	ask_card relent
	expect_gt 'the number of pinned pages' "$(pinned_pages)" 0
	remove_by_death 0 wait_for no_pins
	wait_for card_device 0
}

add_test keel.failure.timeout with keel_connectx time_out
add_test keel.failure.verbs with keel_connectx fail_in_verbs
add_test keel.failure.binding with keel_connectx fail_in_binding
add_test keel.shortage.verbs with keel_connectx starve_verbs every_kind
add_test keel.shortage.binding with keel_connectx starve_binding
add_test keel.failure.refusal with keel_connectx refuse_to_destroy DESTROY_{MKEY,CQ,RMP,QP}

# mlx5_core notices within three seconds, and recovers by itself.
remove_by_death() {
	devlink health set "pci/${CARD_FUNCTIONS[$1]}" reporter fw_fatal grace_period 0
	ask_card die "$1"
	"${@:2}"
}

# The firmware fails, but nothing resets the function, so its QPs go on placing data.
hung_firmware() {
	local health=("pci/${CARD_FUNCTIONS[1]}" reporter fw_fatal) before

	flood_and_watch 1
	devlink health set "${health[@]}" auto_recover false
	defer devlink health set "${health[@]}" auto_recover true
	ask_card hang 1
	users_are_told
	slay "$SERVER" "$WATCHER"
	auxiliary_name 1 >"$BINDINGS/unbind"
	before=$(card_counter 1 received)
	wait_for counter_exceeds 1 received $((before + 1000))
	slay "$CLIENT"
	expect_gt 'the number of pinned pages' "$(pinned_pages)" 15
	write_off_pins

	ask_card die 1
	devlink health recover "${health[@]}"
	wait_for card_device 1
}

add_test keel.removal.hung_firmware with keel_connectx hung_firmware
add_removals unbind reload unplugging death

# of_kernel_key FIELD: the provider makes its only key when it binds.
of_kernel_key() {
	[[ $(grep -m1 '^CREATE_MKEY port=0 ' "$CARD_LOG") =~ \ $1=([^ ]+) ]] && echo "${BASH_REMATCH[1]}"
}

bad_input() {
	topo_port
	KEY=$(($(of_kernel_key object) << 8 | $(of_kernel_key mkey_7_0 || echo 0))) \
		ADDRESS=$(of_kernel_key start_addr) on_one_device card_objects foreign_key
	on_one_device card_objects foreign_doorbell
	expect_eq violations "$(card violations)" 1
	grep '^violation: port 0: queue .* rung through UAR' "$CARD_LOG"
	ask_card clear
	on_one_device connectx_input
}

# The card takes a packet's source MAC and VLAN from its GID, so each must be kept right.
gid_has() {
	local entry

	entry=$(grep "^SET_ROCE_ADDRESS port=0 .*source_l3_address=0xffff$1 " "$CARD_LOG" | tail -1)
	[[ $entry == *$2* ]]
}

upper_gids() {
	add_uppers
	wait_for gid_has c6336401 'vlan_id=0x28 source_mac_47_32=0x200 source_mac_31_0=0x7 '
	wait_for gid_has c6336404 'vlan_valid=0x1 source_mac'

	defer ip link set p0 address 52:54:00:00:01:01
	ip link set p0 address 02:00:00:00:00:09
	wait_for gid_has c0000201 'source_mac_47_32=0x200 source_mac_31_0=0x9 '
	rping_both
}

add_test keel.bad_input with keel_connectx bad_input
add_test keel.upper_gids with keel_connectx upper_gids

set_roce() {
	devlink dev param set "pci/${CARD_FUNCTIONS[0]}" name enable_roce value "$1" cmode driverinit
	devlink dev reload "pci/${CARD_FUNCTIONS[0]}"
}

set_port_type() {
	rebind_after type 0 "$1"
}

add_test keel.declines.roce_off with keel_connectx declines set_roce false true RoCE
add_test keel.declines.infiniband with keel_connectx declines set_port_type infiniband ethernet \
	InfiniBand

test_connectx_check() {
	run_card_check
}
