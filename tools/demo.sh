# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What "make demo" runs in the guest.

set -e

heading() {
	printf '\n### %s\n' "$*"
}

heading "Linux $(uname -r) with these RDMA modules"
grep -E '^(keel_|ib_|rdma_)' /proc/modules | cut -d' ' -f1

heading "Two network namespaces, a veth pair, and a device on each end"
topo_pair
a rdma link show
a ibv_devinfo -d ra

heading "rdma-core's ping-pong, checking its data"
pingpong rc -n 200 >/dev/null
tail -2 /tmp/a.out

heading "perftest: 64 KiB RDMA writes, under emulation unless this host has KVM"
perftest write_bw -n 300 >/dev/null
grep -A1 '#bytes' /tmp/a.out

heading "What two connected processes hold"
hold_connection 2>/dev/null
for type in '' qp cq mr; do
	run rdma resource show $type
done

heading "What crossed the link"
a rdma statistic show link ra/1

heading "Kill them, and nothing is left"
disown -a
slay "$CLIENT" "$SERVER"
wait_for no_user_resources
run rdma resource show

heading "One host with two NICs: how would RDMA get from one to the other?"
reset_network
topo_two_nics 2>/dev/null
run keelctl gids
run keelctl resolve "$ADDR_B" from "$ADDR_A"
rping_ends -I "$ADDR_A" >/dev/null
tail -2 /tmp/a.out

heading "One VRF for each NIC: red to itself, and then red to blue over the wire"
reset_network
topo_two_nics red blue 2>/dev/null
run keelctl resolve "$ADDR_A" vrf red
VRF_B=red DEV_B=ra ADDR_B=$ADDR_A rping_ends >/dev/null
tail -2 /tmp/a.out
run keelctl resolve "$ADDR_B" vrf red
rping_ends >/dev/null
tail -2 /tmp/a.out

heading "A connection that cannot work, and why"
not run ip vrf exec red rping -c -a 198.51.100.7
run keelctl why

heading "A job on four hosts: every rank, as nobody, greets every other through one QP"
reset_network
# shellcheck source=tests/lib/jobs.sh
. /keel/tests/lib/jobs.sh
topo_four 2>/dev/null
printf '192.0.2.%d\n' 1 2 3 4 >/tmp/peers
greet 7
cat /tmp/rank.0

heading "What a launcher has set up, and its revocation"
NS_A=n0 a keelctl job run --id 7 --peers /tmp/peers -- \
	sh -c 'keelctl job show 7; keelctl job revoke 7; keelctl job list; all_to_all 0; [ $? = 1 ]'

heading "Debian's own NFS client and server, over RDMA between two NICs"
reset_network
# shellcheck source=tests/lib/nfs.sh
. /keel/tests/lib/nfs.sh
topo_wire 2>/dev/null
nfs_ends 4.2
echo 'This line went through the mount.' >"$NEAR"
run cat "$FAR"
run rdma resource show cm_id
nfs_unmount
