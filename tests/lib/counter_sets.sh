# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# "rdma statistic qp" on the current topology. End b answers RDMA writes, which $COUNTED counts.

# sets JQ-FILTER: of end b's device.
sets() {
	b rdma -j statistic qp show link "$DEV_B/1" | jq -c "$1"
}

set_has_counted() {
	(($(sets "map(select(.cntn == $1))[0].$COUNTED") > $2))
}

sets_are() {
	[[ $(sets "$1") == "$2" ]]
}

server_qpns() {
	b rdma -j resource show qp link "$DEV_B/1" pid "$SERVER" | jq '.[].lqpn' | tail -2
}

server_has_qps() {
	(($(b rdma resource show qp link "$DEV_B/1" pid "$SERVER" | grep -c 'state RTS') >= $1))
}

# start_writes QPS: both ways, since a ConnectX moves a QP to another set only in RTS.
start_writes() {
	local options=(-t 2 -s 1024 -D 3600 -b -q "$1")

	if [[ ${LINK_TYPE-} == siw ]]; then
		start_cm_perftest write_bw "${options[@]}"
	else
		start_both -x ib_write_bw -F "${options[@]}"
	fi
	wait_for server_has_qps "$1"
}

bound_by_hand() {
	local link=(link "$DEV_B/1") qpns id before

	start_writes 2
	readarray -t qpns < <(server_qpns)
	expect_eq 'the sets at first' "$(sets length)" 0
	not b setpriv --reuid 65534 rdma statistic qp bind "${link[@]}" lqpn "${qpns[0]}"
	not b rdma statistic qp bind "${link[@]}" lqpn 999999

	b rdma statistic qp bind "${link[@]}" lqpn "${qpns[0]}"
	id=$(sets '.[0].cntn')
	wait_for set_has_counted "$id" 0
	not b rdma statistic qp bind "${link[@]}" lqpn "${qpns[0]}"
	b rdma statistic qp bind "${link[@]}" lqpn "${qpns[1]}" cntn "$id"
	expect_eq 'its QPs' "$(sets 'map(.lqpn | length)')" '[2]'

	before=$(sets ".[0].$COUNTED")
	expect_gt "the port's count" "$(counter "$DEV_B" "$COUNTED")" $((before - 1))
	b rdma statistic qp unbind "${link[@]}" cntn "$id" lqpn "${qpns[0]}"
	wait_for set_has_counted "$id" "$before"
	b rdma statistic qp unbind "${link[@]}" cntn "$id"
	expect_eq 'the sets at last' "$(sets length)" 0
	expect_gt "the port's count" "$(counter "$DEV_B" "$COUNTED")" "$before"
	slay "$CLIENT" "$SERVER"
}

# bound_automatically type|pid|type,pid SETS: beside the writes, a second process has an idle QP.
bound_automatically() {
	local link=(link "$DEV_B/1") idle

	b rdma statistic qp set "${link[@]}" auto "$1" on
	expect_match "$(b rdma statistic qp mode "${link[@]}")" "auto $1 on"
	# shellcheck disable=SC2046
	spawn b ibv_rc_pingpong $(end_options b -g) -p 1001 >/dev/null
	idle=$!
	wait_listening $idle 1001
	start_writes 2
	expect_eq 'the QPs of each set' "$(sets 'map(.lqpn | length)')" "$2"
	wait_for set_has_counted "$(sets '.[-1].cntn')" 0
	[[ $1 == type ]] || expect_eq 'the idle set' "$(sets "[.[0].pid, .[0].$COUNTED]")" "[$idle,0]"
	slay "$CLIENT" "$SERVER" $idle
	wait_for sets_are length 0
	b rdma statistic qp set "${link[@]}" auto off
}
