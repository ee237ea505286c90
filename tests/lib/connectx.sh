# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The emulated ConnectX card, and its two RDMA drivers. mlx5_core stays loaded throughout.

CARD_FUNCTIONS=(0000:00:10.0 0000:00:11.0)
INTREE_MODULES=(mlx5_ib rdma_rxe rdma_ucm rdma_cm iw_cm ib_cm ib_uverbs ib_core)

card_load() {
	modprobe mlx5_core && card objects 0 >/run/keel/card-idle
}

# objects_are PORT LIST: does the card hold just these?
objects_are() {
	ask_card objects "$1" && [[ $ANSWER == "$2" ]]
}

# With its links down and no RDMA driver, the card holds what it did after mlx5_core loaded.
card_idle() {
	local idle port

	read -r idle </run/keel/card-idle
	for port in 0 1; do
		ask_card objects $port && expect_eq "what port $port holds" "$ANSWER" "$idle" || return
	done
	expect_eq 'pinned pages' "$(pinned_pages)" 0
}

# card_device PORT: print the name of its RDMA device; fail if it has none.
card_device() {
	local path

	for path in "/sys/bus/pci/devices/${CARD_FUNCTIONS[$1]}"/infiniband/*; do
		[[ -e $path ]] && echo "${path##*/}"
	done
}

# use_driver mlx5_ib|keel_connectx: for the rest of the test, STACK is that driver's.
use_driver() {
	if [[ $1 == keel_connectx ]]; then
		keel_only "this is a test of Keel's provider"
		stack_loaded || load_stack
		load_module keel_connectx
	else
		[[ $STACK == intree ]] || unload_stack
		STACK=intree
		modprobe -a mlx5_ib rdma_ucm
	fi
	CARD_DEVICES=("$(card_device 0)" "$(card_device 1)")
	[[ ${CARD_DEVICES[0]} && ${CARD_DEVICES[1]} ]] || fail "$1 did not take both ports"
}

card_unbind() {
	local name loaded=()

	[[ ! -e /sys/module/keel_connectx ]] || wait_for rmmod keel_connectx || return
	[[ -e /sys/module/mlx5_ib ]] || return 0
	[[ ! -e /sys/class/infiniband/soft ]] || rdma link delete soft || return
	for name in "${INTREE_MODULES[@]}"; do
		[[ ! -e /sys/module/$name ]] || loaded+=("$name")
	done
	rmmod "${loaded[@]}"
}
