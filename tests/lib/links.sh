# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Slow, long and changing networks, and tests/programs/flows.c to load them.
#
# To see Keel's figures beside TCP's, give compare a qdisc and the arguments of flows.
# Each kind runs alone, and then as many TCP flows do:
#
#   tests/vm/run --clock virtual -- 'topo_bridged 4
#           compare "tbf rate 20mbit burst 8k limit 32k" write:64 read:64 ru_write:64'
#   tests/vm/run --clock virtual -- 'topo_bridged; use_ipv6
#           compare "netem delay 25ms rate 50mbit" --size=1048576 --rd-atomic=1 read'
#
# To run kinds together: "topo_bridged; shape QDISC...; run_flows write tcp".
# "flows" alone lists its options.

# add_host NAMESPACE NETDEV PORT BRIDGE: plug a new host into a bridge of the namespace "net".
#
# Across a veth a packet still belongs to its socket, so TCP would feel the bridge's queue as its
# own and keep it short. On a real network it cannot. The netem, which is too fast to delay
# anything, cuts that tie. Nor does a real wire carry several segments as one packet.
add_host() {
	ip_at a "netns add $1" \
		"link add $2 netns $1 gso_max_segs ${SEGMENTS:-1} type veth peer name $3 netns net"
	ip -n net link set "$3" up master "$4"
	tc -n "$1" qdisc add dev "$2" root netem rate 1tbit limit 100000
	hasten_orphans "$1"
}

# in_batches COMMAND...: the hosts that it adds do send several segments as one, like containers.
in_batches() {
	SEGMENTS=65535 "$@"
}

# address_host NAMESPACE NETDEV DEVICE ADDRESS ADDRESS6
address_host() {
	NS_A=$1 ip_at a 'link set lo up' "addr add $4/24 dev $2" "addr add $5/64 dev $2" "link set $2 up"
	NS_A=$1 wait_for link_running a "$2"
	NS_A=$1 add_device a "$3" "$2"
}

# add_bridges NAME...: make the namespace "net", with these in it.
add_bridges() {
	local name

	keel_only "on 6.12 rxe works only in the initial namespace"
	ip netns add net
	for name; do
		ip -n net link add "$name" up type bridge mcast_snooping 0
	done
}

# forwarding PORT...: a bridge takes a port into use a little after its carrier comes.
forwarding() {
	local port

	for port; do
		[[ $(bridge -n net link show dev "$port") == *'state forwarding'* ]] || return
	done
}

# topo_bridged [SENDERS]: end a, and up to eight more senders, on one bridge with end b.
#
#   a    ra  on va 192.0.2.1   <--> pa  --+
#   a2   ra2 on va 192.0.2.12  <--> pa2 --+-- pb <--> vb 192.0.2.2, rb    b
#   ...                            namespace net
topo_bridged() {
	local i

	add_bridges lan
	add_host a va pa lan
	add_host b vb pb lan
	address_host a va ra 192.0.2.1 2001:db8::1
	address_host b vb rb 192.0.2.2 2001:db8::2
	PORTS=(pa pb) SENDERS=${1-1}
	for ((i = 2; i <= SENDERS; i++)); do
		add_host a$i va pa$i lan
		address_host a$i va ra$i 192.0.2.1$i 2001:db8::1$i
		PORTS+=("pa$i")
	done
	wait_for forwarding "${PORTS[@]}"
	NS_A=a NS_B=b
	set_ends ra rb 192.0.2.1 192.0.2.2 2001:db8::1 2001:db8::2
}

# add_router N: the namespace gN, with the host number 25N on both bridges of topo_routed.
add_router() {
	ip netns add "g$1"
	ip netns exec "g$1" sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
	ip -n net -batch - <<-END
		link add left$1 up master left type veth peer name ga netns g$1
		link add right$1 up master right type veth peer name gb netns g$1
	END
	ip -n "g$1" -batch - <<-END
		addr add 192.0.2.25$1/24 dev ga
		addr add 2001:db8::25$1/64 dev ga
		addr add 198.51.100.25$1/24 dev gb
		addr add 2001:db8:1::25$1/64 dev gb
		link set ga up
		link set gb up
	END
}

# route_by N [table TABLE]: make router N the gateway of both ends.
route_by() {
	ip_at a "route replace 198.51.100.0/24 via 192.0.2.25$1 ${*:2}" \
		"route replace 2001:db8:1::/64 via 2001:db8::25$1 ${*:2}"
	ip_at b "route replace 192.0.2.0/24 via 198.51.100.25$1 ${*:2}" \
		"route replace 2001:db8::/64 via 2001:db8:1::25$1 ${*:2}"
}

# Two subnets with two routers between them, of which the first is in use.
#
#   a: ra on va 192.0.2.1 <--> pa --+-- ga  g1  gb --+-- pb <--> vb 198.51.100.2, rb: b
#                                   +-- ga  g2  gb --+
#                         bridge "left"            bridge "right"
topo_routed() {
	add_bridges left right
	add_host a va pa left
	add_host b vb pb right
	add_router 1
	add_router 2
	address_host a va ra 192.0.2.1 2001:db8::1
	address_host b vb rb 198.51.100.2 2001:db8:1::2
	wait_for forwarding pa pb {left,right}{1,2}
	# shellcheck disable=SC2034
	NS_A=a NS_B=b PORTS=(pa pb) SENDERS=1
	set_ends ra rb 192.0.2.1 198.51.100.2 2001:db8::1 2001:db8:1::2
	route_by 1
}

# shape QDISC... [+ QDISC...]: give each port that leads to a host an empty queue of this kind.
# What follows a "+" goes inside the first, as in "tbf ... + fq_codel ce_threshold 2ms".
shape() {
	local words="$*" port

	for port in "${PORTS[@]}"; do
		echo "qdisc replace dev $port root handle 9: pfifo"
		echo "qdisc replace dev $port root handle 1: ${words% + *}"
		[[ $words != *' + '* ]] || echo "qdisc add dev $port parent 1:1 ${words#* + }"
	done | tc -n net -batch -
}

# Set FLOWS to the command that runs flows from the senders to end b. With the real clock a busy
# host can hold a guest up for longer than the usual retries last, so there they last longer.
flows_command() {
	local i

	FLOWS=(flows --to "$NS_B/$DEV_B/$ADDR_B" --from "$NS_A/$DEV_A/$ADDR_A")
	for ((i = 2; i <= ${SENDERS-1}; i++)); do
		FLOWS+=(--from "a$i/ra$i/$ADDR_A$i")
	done
	[[ $CLOCK == virtual ]] || FLOWS+=(--timeout 18)
}

# run_flows ARGUMENT...: run flows to its end, and keep its figures.
run_flows() {
	flows_command
	echo "\$ flows $*" >&2
	"${FLOWS[@]}" "$@" >/tmp/figures || return
	cat /tmp/figures
}

# start_flows ARGUMENT...: leave flows running, once it has warmed up, until finish_flows.
start_flows() {
	flows_command
	echo "\$ flows --hold $* &" >&2
	: >/tmp/figures
	"${FLOWS[@]}" --hold "$@" >>/tmp/figures &
	FLOWS_PID=$!
	wait_for eval "exited $FLOWS_PID || file_has /tmp/figures running"
	not exited $FLOWS_PID
}

# Let the flows run for their --time from now, and end. The program bounds that wait itself.
finish_flows() {
	kill -USR1 "$FLOWS_PID" || true
	wait "$FLOWS_PID" || return
	cat /tmp/figures
}

# figure KIND NAME: print a figure of the last run, such as "figure write kbit".
figure() {
	local line

	while read -r line; do
		if [[ $line == "$1 "* && $line =~ \ $2\ ([0-9]+) ]]; then
			echo "${BASH_REMATCH[1]}"
			return
		fi
	done </tmp/figures
	fail "flows printed no $2 for $1"
}

# queue_figure PORT NAME: print a statistic of a port's outer queue, such as drops or backlog.
queue_figure() {
	[[ $(tc -n net -s -j qdisc show dev "$1" root) =~ \"$2\":([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

# timed COMMAND...: an assertion about a rate or a time, which only the virtual clock can bear.
timed() {
	[[ $CLOCK != virtual ]] || "$@"
}

# expect_within WHAT ACTUAL LEAST [MOST]
expect_within() {
	if ! [[ $2 =~ ^[0-9]+$ ]] || (($2 < $3 || $2 > ${4-$2})); then
		fail "$1 is '$2', expected at least $3${4+ and at most $4}"
	fi
}

# use_family ipv4|ipv6
use_family() {
	[[ $1 == ipv4 ]] || use_ipv6
}

# compare 'QDISC...' [--OPTION=VALUE...] KIND[:COUNT]...: see the top of this file.
compare() {
	local options=() kinds=() word

	for word in "${@:2}"; do
		if [[ $word == --* ]]; then options+=("$word"); else kinds+=("$word"); fi
	done
	[[ ${kinds[0]} == *:* ]] || kinds[0]+=:1
	for word in "${kinds[@]}" "tcp:${kinds[0]#*:}"; do
		shape "$1"
		run_flows "${options[@]}" "$word" || true
		echo "    the queue to b passed $(queue_figure pb packets) and dropped $(queue_figure pb drops)"
	done
}
