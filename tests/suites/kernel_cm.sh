# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Kernel clients of the connection manager: examples/kernel_client, and the cases of tests/cm_client.

in_brief example.roce.removal example.iwarp
in_full_only 'example.*.one_device'

VERIFIED=/sys/module/keel_example/parameters/verified

# start_example PARAMETER...: the initiator is at a, and the target at b.
start_example() {
	keel_only "this is Keel's own API"
	defer unload_modules keel_example
	load_module keel_example address="$ADDR_B" source="$ADDR_A" "$@"
}

verified_over() {
	(($(<$VERIFIED) > $1))
}

logged() {
	[[ $(dmesg) =~ $1 ]]
}

# The example logs an error for a wrong byte, a key that stays valid, or a post that fails.
stop_example() {
	rmmod keel_example
	expect_eq 'errors' "$(dmesg --level=err)" ''
}

example_rounds() {
	"$@"
	start_example rounds=20
	wait_for logged '20 rounds are done'
	expect_eq 'the rounds that were checked' "$(<$VERIFIED)" 20
	expect_match "$(rdma resource show cm_id)" 'state CONNECT [^'$'\n'']*comm \[keel_example\]'
	expect_eq 'its QPs' "$(rdma resource show qp | grep -c 'state RTS.*\[keel_example\]')" 2
	stop_example
}

# Either end's device goes under traffic, and then the module is unloaded under traffic.
example_removals() {
	local gone

	"$@"
	for gone in a b; do
		start_example rounds=0
		wait_for verified_over 2
		rdma link delete r$gone
		wait_for logged 'initiator closes'
		wait_for logged 'target closes'
		logged 'closes on event 11'
		expect_eq 'what is left' "$(rdma resource show qp | grep -c keel_example)" 0
		stop_example
		check_kernel_log
		add_device $gone r$gone v$gone
		use_ipv6
	done
	start_example rounds=0
	wait_for verified_over 2
	stop_example
}

add_test example.roce example_rounds topo_two_nics
add_test example.iwarp example_rounds iwarp_on topo_two_nics
add_test example.roce.one_device example_rounds topo_single
add_test example.iwarp.one_device example_rounds iwarp_on topo_single
add_test example.roce.removal example_removals topo_two_nics
add_test example.iwarp.removal example_removals iwarp_on topo_two_nics

# start_case NAME
start_case() {
	keel_only "this is Keel's own API"
	defer unload_modules keel_cm_test
	load_module keel_cm_test case="$1" address="$ADDR_A"
}

test_handlers() {
	local name

	topo_single
	for name in events_in_order listener_destroys_itself destroy_waits_for_handler; do
		start_case $name
		rmmod keel_cm_test
		report_case pass $name
	done
}

is_waiting() {
	[[ $(<"/proc/$1/stat") == *') D '* ]]
}

# A client whose handler never returns delays the removal of its device, and nothing else.
test_stuck_client() {
	local deleter

	topo_single
	start_case stuck_handler
	rping_ends
	spawn a rdma link delete r0
	deleter=$!
	wait_for is_waiting $deleter

	topo_pair
	rping_ends
	ip_at a 'link delete va'
	wait_until_not has_device ra
	has_device r0
	not exited $deleter
	rmmod keel_cm_test
	reap $deleter
	not has_device r0
}
