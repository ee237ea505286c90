#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: bnxt_en.sh SRCTREE OBJTREE RELEASE [BNXT_EN_MODULE]
#
# Print the compiler flags that tell bnxt_en.h the interface of a kernel's
# bnxt_en. If it cannot be known for certain, print why, and fail: a module
# that was built on a guess would load, and corrupt memory.

set -u
PATH=$PATH:/usr/sbin:/sbin

srctree=$1 objtree=$2 release=$3 module=${4-}

# The members that we use of structures that have more: STRUCT NAME DECLARATION.
MEMBERS='bnxt_aux_priv aux_dev struct auxiliary_device aux_dev
bnxt_aux_priv edev struct bnxt_en_dev * edev
bnxt_en_dev net struct net_device * net
bnxt_en_dev pdev struct pci_dev * pdev
bnxt_en_dev msix_entries struct bnxt_msix_entry msix_entries[]
bnxt_en_dev flags u32 flags
bnxt_en_dev ulp_tbl struct bnxt_ulp * ulp_tbl
bnxt_en_dev l2_db_size int l2_db_size
bnxt_en_dev chip_num u16 chip_num
bnxt_en_dev hw_ring_stats_size u16 hw_ring_stats_size
bnxt_en_dev en_state long unsigned int en_state
bnxt_ulp msix_requested u16 msix_requested'

# The structures that we must know whole, as OFFSET DECLARATION;...
VECTOR='0 u32 vector;4 u32 ring_idx;8 u32 db_offset'
MESSAGE='0 void * msg;8 int msg_len;16 void * resp;24 int resp_max_len;28 int timeout'
RESTART='void (*ulp_irq_restart)(void *, struct bnxt_msix_entry *)'
CALLBACKS="0 void (*ulp_irq_stop)(void *);8 $RESTART"
LATER_CALLBACKS="0 void (*ulp_async_notifier)(void *, struct hwrm_async_event_cmpl *);\
8 void (*ulp_irq_stop)(void *, bool);16 $RESTART"

give_up() {
	echo "$*"
	exit 1
}

# A kernel's own tree has the module. Else it is the one that modprobe would load,
# under the root that holds the headers as usr/src/NAME, or under this machine's.
find_module() {
	local built=$objtree/drivers/net/ethernet/broadcom/bnxt/bnxt_en.ko

	if [[ -e $built ]]; then
		echo "$built"
	else
		modinfo -b "$(realpath "$objtree/../../..")" -k "$release" -n bnxt_en ||
			modinfo -k "$release" -n bnxt_en
	fi 2>/dev/null
}

unpack() {
	case $1 in
	*.xz) xz -dc "$1" ;;
	*.zst) zstd -qdc "$1" ;;
	*.gz) gzip -dc "$1" ;;
	*) cat "$1" ;;
	esac
}

# Print "OFFSET DECLARATION" for each member of STRUCT. A bit field's offset has a colon.
members() {
	pahole -F btf -C "$1" "${btf[@]}" 2>/dev/null | tr -s ' \t' ' ' |
		sed -n 's|^ \(.*\); /\* \([0-9:]*\) .*|\2 \1|p'
}

shape() {
	members "$1" | paste -sd';'
}

offset_flags() {
	local struct name wanted all found last=''

	while read -r struct name wanted; do
		[[ $struct == "$last" ]] || all=$(members "$struct")
		last=$struct
		found=$(grep -E " $name(\[[0-9]+\])?$" <<<"$all")
		if [[ $found =~ ^(.*\[)([0-9]+)\]$ ]]; then
			flags+=("-DBC_LENGTH_$name=${BASH_REMATCH[2]}")
			found=${BASH_REMATCH[1]}]
		fi
		[[ $found =~ ^([0-9]+)\ "$wanted"$ ]] ||
			give_up "struct $struct in $module has no '$wanted'"
		flags+=("-DBC_OFFSET_$name=${BASH_REMATCH[1]}")
	done <<<"$MEMBERS"
}

for name in bnxt_register_dev bnxt_unregister_dev bnxt_send_msg bnxt_register_async_events; do
	grep -qsw $name "$objtree/Module.symvers" ||
		give_up "this kernel has no bnxt_en that exports $name"
done
if [[ -e $srctree/include/linux/bnxt/ulp.h ]]; then
	echo -DBC_KERNEL_HAS_HEADER
	exit
fi

command -v pahole >/dev/null || give_up "pahole is needed to read the BTF of bnxt_en"
base=$objtree/vmlinux
[[ -e $base || $release != "$(uname -r)" ]] || base=/sys/kernel/btf/vmlinux
[[ -e $base ]] || give_up "there is no $base to read BTF from"

if grep -qsx CONFIG_BNXT=y "$objtree/include/config/auto.conf"; then
	module=$base
	btf=("$base")
else
	[[ $module ]] || module=$(find_module) ||
		give_up "the bnxt_en.ko of $release is not installed: name it with BNXT_EN=FILE"
	copy=$(mktemp) || give_up "no temporary file can be made"
	trap 'rm -f "$copy"' EXIT
	unpack "$module" >"$copy" 2>/dev/null || give_up "$module cannot be read"
	btf=(--btf_base "$base" "$copy")
fi

flags=()
[[ $(members bnxt_en_dev) ]] || give_up "$module has no BTF that goes with $base"
[[ $(shape bnxt_msix_entry) == "$VECTOR" ]] ||
	give_up "struct bnxt_msix_entry in $module has an unknown shape"
[[ $(shape bnxt_fw_msg) == "$MESSAGE" ]] ||
	give_up "struct bnxt_fw_msg in $module has an unknown shape"
case $(shape bnxt_ulp_ops) in
"$CALLBACKS") ;;
"$LATER_CALLBACKS") flags+=(-DBC_LATER_CALLBACKS) ;;
*) give_up "struct bnxt_ulp_ops in $module has an unknown shape" ;;
esac
offset_flags
echo "${flags[*]}"
