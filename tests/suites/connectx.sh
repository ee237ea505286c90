# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The emulated ConnectX card under the real mlx5_core. The tests named control.* drive it with
# the kernel's mlx5_ib, and so test the card; those named keel.* do the same with keel_connectx.
# After each test the card must have seen no violation and hold nothing, and no page be pinned.

needs_card connectx
in_brief keel.short

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

# shellcheck disable=SC2034
TEST_TIMEOUT=600

BINDINGS=/sys/bus/auxiliary/drivers/keel_connectx.rdma

# with DRIVER FUNCTION ARGUMENT...
with() {
	use_driver "$1"
	"${@:2}"
}

# counted PORT COUNTER MINIMUM COMMAND...: the command must move a counter of the card.
counted() {
	local before

	before=$(card_counter "$1" "$2")
	"${@:4}"
	expect_gt "what port $1 $2" "$(card_counter "$1" "$2")" $((before + $3 - 1))
}

counter_exceeds() {
	(($(card_counter "$1" "$2") > $3))
}

rping_both() {
	rping_server "$ADDR_B"
	rping_client "$@"
}

short() {
	topo_ports
	counted 1 received 300 move_data rc
	use_ipv6
	rping_both
}

pingpongs() {
	topo_ports
	pingpong rc
	pingpong ud
	pingpong srq
	use_ipv6
	pingpong rc -e
	pingpong ud -e
	pingpong srq -e
}

bandwidth() {
	local verb

	topo_ports
	for verb in write read send; do
		counted 1 received 20 perftest ${verb}_bw -n 20
	done
	[[ $STACK == intree ]] || return 0

	# The client of ib_send_bw leaves a CQ, whose UAR libmlx5 and mlx5_ib then try to free.
	expect_eq 'other violations' "$(sed -n '/DEALLOC_UAR.*in use/d; /^violation/p' $CARD_LOG)" ''
	ask_card reap
	ask_card clear
}

every_byte() {
	topo_ports
	for _ in 4 6; do
		counted 1 received 300 move_data rc
		move_data uc
		move_data ud
		counted 1 received 10 rping_both
		use_ipv6
	done
}

loopback() {
	topo_port
	counted 0 looped 300 move_data rc
	move_data ud
	rping_both
	use_ipv6
	counted 0 looped 10 rping_both
}

# The other cases of these programs need windows, resizing, SQD, or the counters of keel_roce.
semantics() {
	local status=0

	cases() {
		local IFS='|'

		between_ends "$1" "@(${*:2})" || status=1
	}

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
	return $status
}

large_pages() {
	topo_ports
	between_ends card_objects huge_pages
	grep -E '^CREATE_MKEY port=1 .* len=0x3fdcd8 .*log_page_size=0x1[56]' $CARD_LOG
}

lossy() {
	topo_ports
	ask_card lose 100
	move_data rc
	expect_gt 'packets out of sequence' "$(counter "$DEV_B" out_of_sequence)" 0
}

vlan() {
	topo_ports
	ip_at a 'link add link p0 name ua type vlan id 40 egress 6:5'
	ip_at b 'link add link p1 name ub type vlan id 40 egress 6:5'
	set_ends "$DEV_A" "$DEV_B" 198.51.100.1 198.51.100.2 2001:db8:40::1 2001:db8:40::2
	link_up ua ub
	wait_for_gids
	move_data ud
	rping_both
	grep '^SET_ROCE_ADDRESS .* vlan_valid=0x1 vlan_id=0x28 ' $CARD_LOG

	# The type of service 16 is the kernel's priority 6.
	cm_server ucmatose -b "$ADDR_B"
	cm_client ucmatose -s "$ADDR_B" -t 16
	finish_both
	expect_eq 'QPs of priority 5' "$(grep -c '^INIT2RTR_QP .*eth_prio=0x5 ' $CARD_LOG)" 2
}

resource_dump() {
	local dump qpn

	topo_ports
	hold_connection
	dump=$(a rdma -dd resource show qp link "$DEV_A/1")
	expect_match "$dump" 'lqpn 1 type GSI state RTS'
	expect_match "$dump" "lqpn ([0-9]+) rqpn ([0-9]+) type RC state RTS [^"$'\n'"]*pid $CLIENT "

	# They are the numbers that the card gave out.
	printf -v qpn '%#x .*remote_qpn=%#x' "${BASH_REMATCH[@]:1}"
	grep "^INIT2RTR_QP port=0 object=$qpn " $CARD_LOG
	for kind in cq mr pd ctx; do
		dump=$(a rdma -dd resource show $kind dev "$DEV_A" pid "$CLIENT")
		expect_match "$dump" "pid $CLIENT comm ibv_rc_pingpong"
		[[ $STACK != keel ]] || expect_match "$dump" ' drv_'
	done
	[[ $STACK == keel ]] || return 0

	# Only port 0 has write combining.
	expect_match "$dump" 'doorbell_pages 8 '
	expect_match "$(b rdma -dd resource show ctx dev "$DEV_B")" 'doorbell_pages 1 '
}

swap_ends() {
	local pair

	for pair in NS DEV ADDR ADDR6; do
		eval "read -r ${pair}_A ${pair}_B <<<\"\${${pair}_B:--} \${${pair}_A:--}\""
	done
	NS_A=${NS_A#-} NS_B=${NS_B#-} TCP_ADDR=$ADDR_B
}

# Against keel_roce, or for the control against rxe, each of which checks the card's ICRC.
software() {
	topo_port_and_nic
	for _ in card_first card_second; do
		counted 0 received 100 move_data rc
		move_data ud
		rping_both
		swap_ends
	done
	use_ipv6
	move_data rc
	rping_both
	expect_eq 'bad ICRCs' "$(card_counter 0 bad_icrc)" 0
}

port_events() {
	topo_port
	watch_events a "$DEV_A"
	defer ask_card cable 0 in
	ask_card cable 0 out
	wait_for file_has /tmp/events IBV_EVENT_PORT_ERR
	file_has "/sys/class/infiniband/$DEV_A/ports/1/state" DOWN
	ask_card cable 0 in
	wait_for file_has /tmp/events 'PORT_ERR.*IBV_EVENT_PORT_ACTIVE'
}

add_test keel.short with keel_connectx short
for workload in pingpongs bandwidth every_byte loopback semantics large_pages lossy vlan \
	resource_dump software port_events; do
	add_test control.$workload with mlx5_ib $workload
	add_test keel.$workload with keel_connectx $workload
done

# The card's checksums and TCP segmentation, which the receiving kernel checks.
test_ethernet() {
	local target

	card_ends none none
	link_to a p0
	link_to b p1
	link_up p0 p1
	for target in "$ADDR_B" "[$ADDR6_B]"; do
		spawn b socat -u "TCP6-LISTEN:$PORT,reuseaddr" CREATE:/tmp/copy
		wait_listening $! "$PORT"
		a socat -u -b 65536 OPEN:/bin/bash "TCP:$target:$PORT"
		reap $!
		cmp /bin/bash /tmp/copy
	done
	expect_match "$(a ethtool -S p0)" ' tx_tso_packets: [1-9]'
	expect_match "$(b nstat -asz TcpInCsumErrors)" 'TcpInCsumErrors +0 '
}

# Leave what a driver tells the card in /tmp/DRIVER.bind and /tmp/DRIVER.use.
record_contexts() (
	use_driver "$1"
	topo_port

	# mlx5_ib makes some objects of its own when they are first needed.
	on_one_device card_objects every_kind
	cp $CARD_LOG "/tmp/$1.bind"
	clear_card_log
	on_one_device card_objects every_kind
	use_ipv6
	on_one_device card_objects every_kind
	cp $CARD_LOG "/tmp/$1.use"
	card_clean_up
)

test_contexts() {
	local report

	keel_only "it compares the two drivers"
	record_contexts mlx5_ib
	record_contexts keel_connectx
	report=$(awk -f tests/suites/connectx.awk tests/suites/connectx.differences \
		/tmp/{mlx5_ib,keel_connectx}.{bind,use} | sort)
	echo "$report"
	expect_match "$report" '^([0-9]+) fields are set, [0-9]+ differ$'
	expect_gt 'the number of fields' "${BASH_REMATCH[1]}" 500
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

# Failures. The card fails one command at a time, at each place where a clean run sends it.

# Print each command for port 0 in the log, and how many of its name came before.
# Steering is the network driver's alone.
commands_sent() {
	awk '$2 == "port=0" && !/_FLOW_/ { print $1, seen[$1]++ }' $CARD_LOG
}

no_pins() {
	[[ $(pinned_pages) == 0 ]]
}

# sweep FUNCTION: it gets the name of the command that is to fail, or nothing.
sweep() {
	local before commands name skip

	ask_card objects 0
	before=$ANSWER
	clear_card_log
	"$1"
	wait_for objects_are 0 "$before"
	commands=$(commands_sent)
	while read -ru 4 name skip; do
		echo "== $name $skip"
		ask_card fail "$name" "$skip" 1
		"$1" "$name"
		wait_for objects_are 0 "$before" || fail "the card has $ANSWER, not $before"
		wait_for no_pins
		ask_card relent

		# The network driver sends these too, when it likes.
		[[ $name =~ ^(ACCESS_REG|QUERY_(VPORT|Q)_COUNTER|MODIFY_NIC_VPORT_CONTEXT)$ ]] ||
			expect_eq failures "$ANSWER" 1
		clear_card_log
	done 4<<<"$commands"
	"$1"
	echo "$(wc -l <<<"$commands") commands were made to fail"
	expect_gt 'that number' "$(wc -l <<<"$commands")" 20
}

# A verb fails if its command does, unless it destroys. libmlx5 tries again to open a context.
use_every_kind() {
	local status=0

	card_objects every_kind "/$DEV_A/$ADDR_A" || status=$?
	case ${1-} in
	CREATE_* | ALLOC_PD | MODIFY_RMP | ATTACH_* | *2INIT_QP | *2RT?_QP) expect_eq status $status 1 ;;
	'' | DESTROY_* | DEALLOC_*) expect_eq status $status 0 ;;
	esac
}

auxiliary_name() {
	local path

	for path in "/sys/bus/pci/devices/${CARD_FUNCTIONS[$1]}"/mlx5_core.rdma.*; do
		echo "${path##*/}"
	done
}

# mlx5_core frees the kernel's UAR for the provider, and does not try twice.
bind_and_unbind() {
	if echo "$FUNCTION" >$BINDINGS/bind; then
		[[ ${1-} ]] || wait_for_gids
		echo "$FUNCTION" >$BINDINGS/unbind
	else
		[[ ${1-} ]] || fail "the driver does not bind"
	fi
	[[ ${1-} != DEALLOC_UAR ]] || ask_card reap
	not has_device "$DEV_A"
}

fail_in_verbs() {
	topo_port
	sweep use_every_kind
}

fail_in_binding() {
	topo_port
	FUNCTION=$(auxiliary_name 0)
	echo "$FUNCTION" >$BINDINGS/unbind
	sweep bind_and_unbind
}

# While the card keeps an object, it may write to its memory, which must stay pinned.
refuse_to_destroy() {
	local before name

	topo_port
	ask_card objects 0
	before=$ANSWER
	for name in DESTROY_{MKEY,CQ,RMP,QP}; do
		ask_card fail "$name" 0 1000000
		use_every_kind "$name"
		not objects_are 0 "$before"
		expect_gt "the number of pinned pages while $name fails" "$(pinned_pages)" 0
		ask_card relent
		wait_for objects_are 0 "$before"
		wait_for no_pins
	done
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
add_test keel.failure.refusal with keel_connectx refuse_to_destroy

# Removal, while port 0 writes to the memory of port 1 and the processes keep their contexts.

remove_by_unbind() {
	FUNCTION=$(auxiliary_name "$1")
	echo "$FUNCTION" >$BINDINGS/unbind
	"${@:2}"
	echo "$FUNCTION" >$BINDINGS/bind
}

remove_by_rmmod() {
	rmmod keel_connectx
	"${@:2}"
	load_module keel_connectx
}

remove_by_reload() {
	devlink dev reload "pci/${CARD_FUNCTIONS[$1]}"
	"${@:2}"
}

remove_by_unplugging() {
	echo 1 >"/sys/bus/pci/devices/${CARD_FUNCTIONS[$1]}/remove"
	"${@:2}"
	echo 1 >/sys/bus/pci/rescan
}

# mlx5_core notices within three seconds, and recovers by itself.
remove_by_death() {
	devlink health set "pci/${CARD_FUNCTIONS[$1]}" reporter fw_fatal grace_period 0
	ask_card die "$1"
	"${@:2}"
}

users_are_told() {
	wait_for file_has /tmp/events IBV_EVENT_DEVICE_FATAL
}

# under_traffic WAY PORT
under_traffic() {
	local before

	topo_ports flat
	watch_events a "${CARD_DEVICES[$2]}"
	before=$(card_counter 1 received)
	start_both -x ib_write_bw -F -t 8 -s 65536 -D 3600
	wait_for counter_exceeds 1 received $((before + 1000))

	"remove_by_$1" "$2" users_are_told
	wait_for card_device "$2"
	slay "$CLIENT" "$SERVER" "$WATCHER"
	wait_for no_pins

	wait_for links_are_home
	ip_at a 'link set p0 down' 'link set p1 down' 'address flush dev p0' 'address flush dev p1'
	use_driver keel_connectx
	topo_ports flat
	rping_both -I "$ADDR_A"
}

for way in unbind reload unplugging death; do
	add_test keel.removal.$way.sender with keel_connectx under_traffic $way 0
	add_test keel.removal.$way.receiver with keel_connectx under_traffic $way 1
done

# The firmware fails, but nothing resets the function, so its QPs go on placing data.
hung_firmware() {
	local health=("pci/${CARD_FUNCTIONS[1]}" reporter fw_fatal) before

	topo_ports flat
	watch_events a "$DEV_B"
	start_both -x ib_write_bw -F -t 8 -s 65536 -D 3600
	wait_for counter_exceeds 1 received $(($(card_counter 1 received) + 1000))
	devlink health set "${health[@]}" auto_recover false
	defer devlink health set "${health[@]}" auto_recover true
	ask_card hang 1
	users_are_told
	slay "$SERVER" "$WATCHER"
	auxiliary_name 1 >$BINDINGS/unbind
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
add_test keel.removal.rmmod with keel_connectx under_traffic rmmod 1

# of_kernel_key FIELD: the provider makes its only key when it binds.
of_kernel_key() {
	[[ $(grep -m1 '^CREATE_MKEY port=0 ' $CARD_LOG) =~ \ $1=([^ ]+) ]] && echo "${BASH_REMATCH[1]}"
}

bad_input() {
	topo_port
	KEY=$(($(of_kernel_key object) << 8 | $(of_kernel_key mkey_7_0 || echo 0))) \
		ADDRESS=$(of_kernel_key start_addr) on_one_device card_objects foreign_key
	on_one_device card_objects foreign_doorbell
	expect_eq violations "$(card violations)" 1
	grep '^violation: port 0: queue .* rung through UAR' $CARD_LOG
	ask_card clear
	on_one_device connectx_input
}

# The card takes a packet's source MAC and VLAN from its GID, so each must be kept right.
gid_has() {
	local entry

	entry=$(grep "^SET_ROCE_ADDRESS port=0 .*source_l3_address=0xffff$1 " $CARD_LOG | tail -1)
	[[ $entry == *$2* ]]
}

upper_gids() {
	topo_port
	ip_at a 'link add link p0 name ctag up type vlan id 40' \
		'link add link p0 name ptag up type vlan id 0' 'address add 198.51.100.4/32 dev ptag' \
		'link add link p0 name stag up type vlan protocol 802.1ad id 41' \
		'link add link ctag name twice up type vlan id 42' \
		'link add link ctag name mv address 02:00:00:00:00:07 up type macvlan' \
		'address add 198.51.100.2/32 dev stag' 'address add 198.51.100.3/32 dev twice' \
		'address add 198.51.100.1/32 dev mv'
	wait_for gid_has c6336401 'vlan_id=0x28 source_mac_47_32=0x200 source_mac_31_0=0x7 '
	wait_for gid_has c6336404 'vlan_valid=0x1 source_mac'
	not gid_index "$DEV_A" 198.51.100.2
	not gid_index "$DEV_A" 198.51.100.3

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
	local driver=/sys/bus/pci/drivers/mlx5_core

	echo "${CARD_FUNCTIONS[0]}" >$driver/unbind
	ask_card type 0 "$1"
	echo "${CARD_FUNCTIONS[0]}" >$driver/bind
}

# declines FUNCTION BAD GOOD REASON
declines() {
	local log device=''

	"$1" "$2"
	log=$(dmesg)
	device=$(card_device 0) || true
	"$1" "$3"
	expect_eq 'the device' "$device" ''
	expect_match "$log" "not a Keel device: [^"$'\n'"]*$4"
	wait_for card_device 0
}

add_test keel.declines.roce_off with keel_connectx declines set_roce false true RoCE
add_test keel.declines.infiniband with keel_connectx declines set_port_type infiniband ethernet \
	InfiniBand

# The check for a real card. It finds mlx5_ib loaded, and must leave it so.
test_connectx_check() {
	keel_only "it loads Keel"
	use_driver mlx5_ib
	topo_ports flat
	tools/connectx-check --modules /run/keel/modules p0 p1
	[[ -e /sys/module/mlx5_ib && ! -e /sys/module/keel_core ]]
}
