# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# keelctl's command line and output, its checks of a host, and the declared devices.
# The suite "resolver" tests what it says of routes, and tests/packages what needs udev.

in_brief output
in_full_only switch_with{_containers,out_facade} initramfs doctor_on_{switch,full_table.team} resume \
	why_after_{floods,probes}

# exits STATUS REGEX ARGUMENT...: a failure must print its message, and nothing else.
exits() {
	local status=0

	keelctl "${@:3}" >/tmp/out 2>/tmp/err || status=$?
	expect_eq "the status of 'keelctl ${*:3}'" $status "$1"
	if (($1)); then
		expect_match "$(</tmp/err)" "$2"
		expect_eq 'the output' "$(</tmp/out)" ''
	else
		expect_match "$(</tmp/out)" "$2"
	fi
}

test_command_line() {
	keel_only "keelctl is Keel's"
	exits 0 'resolve DST.*gids.*why' help
	exits 0 '^Usage: keelctl why \[ pid N \]$' w help
	exits 0 '^\[\]$' --js g
	exits 1 '^Usage'
	exits 1 'unknown option "-x"' -x gids
	exits 1 'unknown command "a\\x1bb"' $'a\eb'
	exits 1 'unknown argument "all"' -j gids all
	exits 1 'needs a destination' resolve
	exits 1 '"localhost" is not an IP address' resolve localhost
	exits 1 '"from" needs a value' resolve ::1 f
	exits 1 '"vrf" is given twice' resolve ::1 vrf a vrf b
	exits 1 'no VRF "red"' resolve ::1 vrf red
	exits 1 'no interface "eth9"' resolve fe80::1%eth9
	exits 1 'not link-local' resolve 192.0.2.1%lo
	exits 1 'not a process id' why pid 4294967297
	not keelctl help >/dev/full

	unload_stack
	exits 2 '^keelctl: the module keel_core is not loaded$' -j gids
}

# The names hold a quote, a backslash, an escape, a C1 control, a stray byte and a good letter.
test_output() {
	local netdev=$'d"\\\e\xc2\x9b\xff\xc3\xa9' r=$'\xef\xbf\xbd' index text json

	keel_only "keelctl is Keel's"
	text='d"\\\x1b\xc2\x9b\xff'$'\xc3\xa9' json='d\"'"\\\\$r$r$r$r"$'\xc3\xa9'
	ip link add red up type vrf table 110
	ip link add "$netdev" address 02:00:00:00:00:0d up master red type dummy
	ip addr add 192.0.2.1/24 dev "$netdev"
	add_device a 'r"0' "$netdev"
	index=$(gid_index 'r"0' 192.0.2.1)

	expect_eq 'the text' "$(keelctl gids)" \
		"device r\"0 gid_index 0 address fe80::ff:fe00:d netdev $text vrf red
device r\"0 gid_index $index address 192.0.2.1 netdev $text vrf red"
	expect_eq 'the text' "$(keelctl res 192.0.2.1 v red)" "dst 192.0.2.1 src 192.0.2.1 \
device r\"0 gid_index $index netdev $text vrf red kind loopback mac 02:00:00:00:00:0d"
	expect_eq 'the JSON' "$(keelctl -j -p gids | jq -c '.[1]')" \
		'{"device":"r\"0","gid_index":'"$index"',"address":"192.0.2.1","netdev":"'"$json"'","vrf":"red"}'
	expect_eq 'the GIDs of another namespace' "$(unshare --net keelctl -j gids)" '[]'

	# The kernel's reasons quote names too.
	not keelctl resolve 198.18.0.1 from 192.0.2.1 vrf red >/tmp/out
	[[ $(</tmp/out) == *$'errno 101\nreason '*"$text"* ]] || fail "no escaped name in: $(</tmp/out)"
	not ip vrf exec red rping -c -I 192.0.2.1 -a 198.18.0.1
	[[ $(keelctl why) == *"$text"* ]] || fail "no escaped name in: $(keelctl why)"
	[[ $(keelctl -j why) == *"$json"* ]] || fail "no escaped name in: $(keelctl -j why)"
}

test_version() {
	local version name expected

	keel_only "keelctl is Keel's"
	unload_consumers
	read -r _ version _ <debian/changelog
	version=${version//[()]}
	for name in /run/keel/modules/keel_{core,soft,roce,iwarp}.ko; do
		expect_eq "the version of $name" "$(modinfo -F version "$name")" "$version"
	done
	printf -v expected "%s $version\n" keel_{core,iwarp,roce,soft} keelctl
	expect_eq 'the versions' "$(keelctl version | sort)" "${expected%$'\n'}"
	expect_eq 'the JSON' "$(keelctl --version -j | jq -c '.[0]')" \
		'{"name":"keelctl","version":"'"$version"'"}'
}

# declare TEXT: the guest's /etc is read-only, so the test's own takes its place.
declare_devices() {
	if [[ ! -w /etc ]]; then
		mkdir -p /tmp/etc
		cp -r /etc/{libibverbs.d,ld.so.cache,passwd} /tmp/etc
		mount --bind /tmp/etc /etc
		defer umount /etc
	fi
	printf %b "$1" >/etc/keel-devices.conf
}

# declared: print each declared device's name and state.
declared() {
	keelctl devices | cut -d' ' -f2,8 | xargs
}

test_devices() {
	expect_eq 'the devices of no file' "$(keelctl -j devices)" '[]'
	keelctl devices apply
	ip_at a 'link add d0 type dummy' 'link add d1 type dummy' 'link add d3 type dummy' \
		'link property add dev d1 altname a-name-of-more-than-15-bytes'
	declare_devices 'r0 rxe d0\nr1 rxe a-name-of-more-than-15-bytes\nr2 rxe d2\n'
	expect_eq 'the states' "$(declared)" 'r0 missing r1 missing r2 waiting'
	keelctl devices apply netdev d1
	keelctl devices apply netdev gone
	expect_eq 'the states' "$(declared)" 'r0 missing r1 present r2 waiting'
	keelctl devices apply
	ip link set d3 name d2
	keelctl devices apply
	expect_eq 'the links' "$(rdma -j link | jq -r '.[] | .ifname, .netdev' | xargs)" \
		'r1 d1 r0 d0 r2 d2'

	# Nothing is deleted to make room, and a line that fails holds up no other.
	rdma link delete r2
	declare_devices 'r0 rxe d2\nr3 rxe d0\nr4 d2\nr5 siw d2 d3\nr6 rxe d2x\n'
	exits 2 ':1: cannot make r0: the name r0 is taken by the rxe device on d0' devices apply
	file_has /tmp/err ':2: cannot make r3: d0 already has the rxe device r0'
	declare_devices 'r4 d2\nr2 rxe d2\n'
	exits 1 '^keelctl: /etc/keel-devices.conf:1: a line has a name, a type and' devices apply
	has_device r2
}

# reads_as_clean TEXT
reads_as_clean() {
	printf %b "$1" >/tmp/devices
	expect_eq "the reading of '$1'" "$(keelctl devices file /tmp/devices)" \
		"device r0 type rxe netdev e0 state waiting
device ré type siw netdev e1.40 state waiting"
}

# is_rejected REGEX TEXT
is_rejected() {
	printf %b "$2" >/tmp/devices
	exits 1 "^keelctl: /tmp/devices$1" devices apply file /tmp/devices
}

test_devices_as_typed() {
	reads_as_clean '\xef\xbb\xbf# two\r\n\r\n\tr0\tRXE  e0 # first\r\nré,siw,e1.40,'
	reads_as_clean '# CR alone\rr0\xc2\xa0rxe e0\xe2\x80\x8b\rré siw e1.40\rr0 rxe e0\r\x1a'
	reads_as_clean 'rdma link add r0 type rxe netdev e0\nré type siw netdev e1.40\n'
	reads_as_clean '\xef\xbb\xbf; r1 rxe e1\nr0 rxe e0\n\t;r2 rxe e2\nré siw e1.40\n'
	is_rejected ':1: "e0;" has a ";"' 'r0 rxe e0;'
	is_rejected ':3: the type is rxe or siw, and not "e0"' '\r\n\r\nr0 e0 rxe\r\n'
	is_rejected ':1: .*UTF-16' '\xff\xfer\x000\x00'
	is_rejected ':1: "e0" has a quotation mark' 'r0 rxe "e0"'
	is_rejected ':1: "e0:1" has a ":"' 'r0 rxe e0:1'
	is_rejected ':1: .* is longer than the 63 bytes' "$(printf %064d 0) rxe e0"
	is_rejected ':2: /tmp/devices:1 already declares r0' 'r0 rxe e0\nr0 siw e1'
	is_rejected ':2: /tmp/devices:1 already declares r0' 'r0 rxe e0\nr1 rxe e0'
	exits 1 '/tmp/none: No such file' devices file /tmp/none

	printf 'r0 rxe e0\rr1 rxe e\0001\rr2 rxe e2\n\0\nr3 rxe e3\n' >/tmp/devices
	not keelctl devices file /tmp/devices >/tmp/out 2>/tmp/err
	expect_eq 'the lines beside zero bytes' "$(cut -d' ' -f2 /tmp/out | xargs)" 'r0 r2 r3'
	file_has /tmp/err ':2: there is a zero byte.*:4: there is a zero byte'
}

# peers_of TEXT: print the address and QP number of each peer.
peers_of() {
	printf %b "$1" >/tmp/peers
	keelctl job run --id 1 --peers /tmp/peers -- keelctl job show 1 2>/tmp/err |
		grep ^index | cut -d' ' -f4,6 | xargs
}

# bad_peers REGEX TEXT
bad_peers() {
	printf %b "$2" >/tmp/peers
	exits 1 "^keelctl: /tmp/peers$1" job run --id 1 --peers /tmp/peers -- true
}

test_peers_as_typed() {
	keel_only "keelctl is Keel's"
	topo_single
	expect_eq peers "$(peers_of '192.0.2.1\n;192.0.2.3\n ; 192.0.2.4\n2001:db8::1\n')" \
		'192.0.2.1 0 2001:db8::1 1'
	expect_eq peers "$(peers_of '# ranks\r192.0.2.1 # first\r2001:db8::1\r')" \
		'192.0.2.1 0 2001:db8::1 1'
	expect_eq peers "$(peers_of '192.0.2.1\r7\n2001:db8::1\r\r\n')" '192.0.2.1 7 2001:db8::1 1'
	bad_peers ':1: ";192.0.2.3" is not an IP address' '192.0.2.1 ;192.0.2.3'
	bad_peers ':3: QP 1 at 192.0.2.1 is already the peer of line 2' \
		'192.0.2.1\r192.0.2.1\r192.0.2.1 1\r'
}

test_hostfile() {
	keel_only "keelctl is Keel's"
	topo_single
	printf '%s\n' '127.0.0.1 localhost' '127.0.1.1 myself' '2001:db8::1 both six' '192.0.2.1 both' \
		>/tmp/hosts
	mount --bind /tmp/hosts /etc/hosts
	undo umount /etc/hosts
	expect_eq peers "$(peers_of 'myself slots=2\nme@six max-slots = 2 // two\nboth 9 slots=1 max_slots=8')" \
		'192.0.2.1 0 192.0.2.1 1 2001:db8::1 2 2001:db8::1 3 192.0.2.1 9'
	expect_eq peers "$(peers_of 'localhost\nsix slots=0\nlocalhost\n')" '192.0.2.1 0 192.0.2.1 1'
	expect_eq peers "$(peers_of 'myself\nsix\n')" '2001:db8::1 0 2001:db8::1 1'
	bad_peers ':2: cannot find the host "node1"' 'myself\nnode1\n'
	bad_peers ':2: QP 1 at 192.0.2.1 is already the peer of line 1' 'myself slots=2\nboth 1\n'
	bad_peers ':1: "localhost" would mean another host to the one on line 2' 'localhost\n192.0.2.9\n'
	bad_peers ':1: "slot" is not a setting' 'myself slot=2'
	bad_peers ':1: "two" is not a number of slots' 'myself slots=two'
	bad_peers ':1: "slots" is a setting that follows no host' 'slots=2'
	bad_peers ':1: a job has at most 1048576 peers' 'myself slots=99999999999'
}

SWITCH_FILE=/etc/modprobe.d/keel.conf

own_modprobe_d() {
	declare_devices ''
	mkdir -p /etc/mod{probe,ules-load}.d
	defer rm -r /tmp/etc/mod{probe,ules-load}.d
}

# enabled_by_0_1_0 connectx|no-card: put in the files that the keelctl of 8bdfa54 has written for
# Debian 12's kernel.
enabled_by_0_1_0() {
	cp "tests/lib/keel-0.1.0/$1.conf" $SWITCH_FILE
	cp tests/lib/keel-0.1.0/modules-load.conf /etc/modules-load.d/keel.conf
}

held_back_cards() {
	sed -n 's/^blacklist keel_//p' $SWITCH_FILE | xargs
}

test_upgrade() {
	local added=$'# Ours\noptions keel_core \\\n\tnetns_mode=0\nblacklist floppy\nblacklist rds-rdma' file

	keel_only "keelctl is Keel's"
	modinfo rdma_rxe &>/dev/null || skip "this kernel has no in-tree stack"
	own_modprobe_d
	exits 2 'not enabled' enable upgrade
	exits 1 '"upgrade" takes no other' enable connectx upgrade

	enabled_by_0_1_0 no-card
	keelctl enable upgrade
	expect_eq 'the cards that are held back' "$(held_back_cards)" 'connectx broadcom'

	enabled_by_0_1_0 connectx
	# The first is where 0.1.0 has put it on a kernel with SMB Direct, and the second is not.
	sed -i '/^install ib_core/a blacklist ksmbd' $SWITCH_FILE
	printf 'blacklist cifs\n%s' "$added" >>$SWITCH_FILE
	echo dummy >>/etc/modules-load.d/keel.conf
	expect_eq 'what an NFS mount loads' "$(modprobe -D xprtrdma)" ''
	keelctl enable upgrade
	expect_eq 'the cards that are held back' "$(held_back_cards)" broadcom
	expect_eq 'the added lines' "$(tail -5 $SWITCH_FILE)" "$added"
	expect_eq 'the lines for SMB' "$(grep -E 'cifs|ksmbd' $SWITCH_FILE)" 'blacklist cifs'
	expect_eq 'the modules for the boot' "$(tail -2 /etc/modules-load.d/keel.conf | xargs)" \
		'keel_core dummy'
	modprobe -Da xprtrdma nvmet-transport-1 >/tmp/out
	file_has /tmp/out 'install /sbin/modprobe keel_facade.*/rpcrdma.ko.*/nvmet-rdma.ko'
	not file_has /tmp/out '/(ib_core|rdma_cm).ko'
	expect_eq "IPoIB's alias" "$(modprobe -D rtnl-link-ipoib)" ''

	# Even a line that looks like keelctl's own is kept, and a file that is right is not touched.
	echo 'blacklist ib_srp' >>$SWITCH_FILE
	file=$(stat -c %i $SWITCH_FILE)
	keelctl enable upgrade
	expect_eq 'the inode' "$(stat -c %i $SWITCH_FILE)" "$file"

	sed -i 's/^# Format 2/# Format 3/' $SWITCH_FILE
	exits 2 'has format 3, of a later keelctl' enable upgrade
}

# install_stacks [MODULE...]: make modprobe and keelctl find both stacks, and also those modules, by
# name or as Keel's files. Then unload Keel. depmod would take long over all modules.
install_stacks() {
	local dir name names=(rdma_rxe crc32_generic) files=(/run/keel/modules/keel_{core,soft,roce}.ko)

	keel_only "keelctl is Keel's"
	modinfo rdma_rxe &>/dev/null || skip "this kernel has no in-tree stack"
	modprobe dummy
	dir=/tmp/installed/lib/modules/$(uname -r)
	mkdir -p "$dir"
	for name; do
		[[ $name == keel_* ]] && files+=("/run/keel/modules/$name.ko") || names+=("$name")
	done
	# shellcheck disable=SC2046
	{ modprobe -qDa "${names[@]}" $(modinfo -F depends "${files[@]}" | tr , ' ') || true; } |
		grep ^insmod | cut -d' ' -f2 | sort -u | xargs cp -t "$dir" "${files[@]}"
	touch "$dir"/modules.{order,builtin,builtin.modinfo}
	depmod -b /tmp/installed
	own_modprobe_d
	mount --bind "$dir" "${dir#/tmp/installed}"
	defer uninstall_stacks
	unload_stack
}

uninstall_stacks() {
	umount "/lib/modules/$(uname -r)"
	rm -r /tmp/installed
	unload_consumers
	unload_modules "${INTREE_STACK[@]}" keel_{iwarp,roce,soft,core}
	load_stack
}

# runs_exclusively CORE: and r0 is on d0.
runs_exclusively() {
	expect_eq "the shared mode of $1" "$(<"/sys/module/$1/parameters/netns_mode")" N
	expect_match "$(rdma link show r0/1)" 'netdev d0'
}

test_resume() {
	local command port=/sys/class/infiniband/ib0/ports/1

	install_stacks
	keelctl enable >/dev/null
	rmmod keel_core
	# As an initramfs would.
	modprobe --ignore-install ib_core netns_mode=0
	modprobe rdma_rxe
	ip link add d0 up type dummy
	rdma link add r0 type rxe netdev d0

	not unshare --mount sh -c "mount -t tmpfs tmpfs /sys/class/infiniband && mkdir -p $port &&
		echo InfiniBand >$port/link_layer && echo '4: ACTIVE' >$port/state &&
		keelctl enable resume" >/tmp/out
	file_has /tmp/out 'stops infiniband_port name ib0/1 state in_use'
	runs_exclusively ib_core

	echo 'install keel_core exit 1' >/etc/modprobe.d/broken.conf
	for command in 'enable resume' enable; do
		not eval "keelctl $command" >/dev/null 2>/tmp/err
		file_has /tmp/err 'the in-tree modules are back; Keel stays enabled'
		runs_exclusively ib_core
	done
	rm /etc/modprobe.d/broken.conf
	keelctl enable resume >/dev/null
	runs_exclusively keel_core
}

# stands_on MODULE OTHER
stands_on() {
	[[ -e /sys/module/$2/holders/$1 ]] || fail "$1 is not loaded on $2"
}

# with_controller COMMAND...: as if an NVMe controller were connected by RDMA.
with_controller() {
	# shellcheck disable=SC2016
	unshare --mount sh -c 'mount -t tmpfs tmpfs /sys/class && mkdir -p /sys/class/nvme/nvme3 &&
		echo rdma >/sys/class/nvme/nvme3/transport && "$@"' - "$@"
}

# 9pnet_rdma is the consumer that needs least. tests/packages moves data through the others.
test_switch_with_consumers() {
	install_stacks keel_{facade,iwarp} 9pnet_rdma ib_ipoib rdma_ucm
	modprobe -a rdma_rxe 9pnet_rdma
	stands_on 9pnet_rdma ib_core
	ip link add d0 up type dummy
	rdma link add r0 type rxe netdev d0
	not with_controller keelctl enable >/tmp/out
	file_has /tmp/out 'stops connection name nvme3 state in_use'
	not test -e $SWITCH_FILE

	expect_eq 'what stops' "$(keelctl enable)" 'stops module name ib_ipoib state installed'
	stands_on 9pnet_rdma keel_facade
	has_device r0
	expect_eq 'the modules with versions' "$(keelctl version | cut -d' ' -f1 | sort | xargs)" \
		'keel_core keel_facade keel_roce keel_soft keelctl'
	rmmod 9pnet_rdma keel_facade
	modprobe -a 9p-rdma rdma_ucm rdma_rxe siw
	stands_on 9pnet_rdma keel_facade
	stands_on keel_iwarp keel_core
	modprobe -r siw
	not test -e /sys/module/keel_iwarp
	not modprobe ib_ipoib 2>/tmp/err
	file_has /tmp/err 'Keel is enabled in place of ib_core'
	check_no_intree_modules

	not with_controller keelctl disable 2>/tmp/err
	file_has /tmp/err 'Keel is in use \(nvme3\).*a root on a software device will not boot'
	stands_on 9pnet_rdma keel_facade
	keelctl disable
	stands_on 9pnet_rdma ib_core
	has_device r0
}

test_switch_without_facade() {
	install_stacks 9pnet_rdma
	modprobe 9pnet_rdma
	expect_eq 'what stops' "$(keelctl enable 2>/tmp/err)" 'stops module name 9pnet_rdma state loaded'
	expect_match "$(</tmp/err)" '^keelctl: keel_facade is not built for this kernel[^:]*$'
	not modprobe 9pnet_rdma 2>/tmp/err
	file_has /tmp/err 'Keel is enabled, but keel_facade does not load'
	# iwpmd's unit needs this one.
	modprobe iw_cm 2>/dev/null
	check_no_intree_modules
}

# Its update-initramfs notes its arguments in /tmp/updates, and fails if there is a /tmp/full.
mock_initramfs_tools() {
	IMAGE=/boot/initrd.img-$(uname -r)
	mkdir -p /tmp/sbin /etc/initramfs-tools/hooks
	touch /etc/initramfs-tools/hooks/keel /tmp/updates
	defer rm -rf /tmp/{sbin,updates,full,etc/initramfs-tools}
	printf '%s\n' '#!/bin/sh' 'echo "$*" | tee -a /tmp/updates' \
		"[ ! -e /tmp/full ] && touch $IMAGE" >/tmp/sbin/update-initramfs
	chmod +x /tmp/sbin/update-initramfs
	mount -t overlay -o ro,lowerdir=/tmp/sbin:/usr/sbin overlay /usr/sbin
	mount -t tmpfs tmpfs /boot
	defer umount /usr/sbin /boot
	touch -d yesterday "$IMAGE"
}

# expect_updates COUNT
expect_updates() {
	expect_eq 'the runs of update-initramfs' "$(grep -cx -- '-u -k all' /tmp/updates)" "$1"
}

test_initramfs() {
	install_stacks
	mock_initramfs_tools
	keelctl enable dry-run
	expect_updates 0
	expect_eq 'the JSON' "$(keelctl -j enable)" '[]'
	expect_updates 1
	keelctl enable upgrade
	expect_updates 1

	# As if DKMS had built the modules again.
	touch -d '2 days ago' $SWITCH_FILE
	touch -d yesterday "$IMAGE"
	keelctl enable upgrade
	expect_updates 2

	# A host that runs on the in-tree stack in spite of the files may have its root there.
	touch -d yesterday "$IMAGE"
	rmmod keel_core
	modprobe --ignore-install ib_core
	not with_controller keelctl enable upgrade
	finds 2 initramfs warning 'if the root is on it, run .*keelctl disable' with_controller
	expect_updates 2

	touch /tmp/full
	keelctl enable 2>/tmp/err
	file_has /tmp/err 'the initramfs is out of date'
	echo 'blacklist floppy' >>$SWITCH_FILE
	echo dummy >>/etc/modules-load.d/keel.conf
	exits 2 'the initramfs is out of date; run "update-initramfs' disable
	file_has /tmp/err "the added lines are kept in $SWITCH_FILE.saved"
	not test -e /sys/module/keel_core
	expect_updates 4
	finds 2 initramfs warning 'from before Keel was disabled'
	rm /tmp/full
	keelctl disable
	keelctl disable
	expect_updates 5

	keelctl enable
	expect_eq 'the added lines' "$(tail -qn1 /etc/mod{probe,ules-load}.d/keel.conf | xargs)" \
		'blacklist floppy dummy'
	not test -e $SWITCH_FILE.saved
}

test_switch_with_containers() {
	install_stacks
	modprobe keel_core netns_mode=0
	modprobe keel_roce
	ip netns add pod
	ip_at a 'link add d0 up type dummy' 'link add d1 up type dummy' 'link add d2 netns pod type dummy'
	add_device a r0 d0
	add_device a moved d1
	rdma dev set moved netns pod
	ip netns exec pod rdma link add inner type rxe netdev d2

	keelctl disable 2>/tmp/err
	runs_exclusively ib_core
	file_has /tmp/err 'moved, of type rxe, is not carried over: its interface is in another'
	file_has /tmp/err 'inner now belongs to the host, and its namespace /run/netns/pod cannot'
	keelctl enable >/dev/null 2>/tmp/err
	runs_exclusively keel_core
	file_has /tmp/err 'inner, of type rxe, is not carried over'

	# In shared mode each namespace lists every device, and there is nothing to report.
	rdma system set netns shared
	ip netns exec pod rdma link add inner type rxe netdev d2
	keelctl disable 2>/tmp/err
	expect_eq 'the complaints' "$(</tmp/err)" ''
	expect_match "$(rdma link show r0/1; ip netns exec pod rdma link show inner/1)" 'd0.*netdev d2'
}

# One reason outlasts a process that repeats itself, many that are told the same, and many
# reasons that differ in a number. As a user of its own, since each has a share of the record.
test_why_after_floods() {
	local user=(setpriv --reuid=4242 --regid=4242 --clear-groups)

	keel_only "keelctl is Keel's"
	topo_single
	not "${user[@]}" keelctl resolve 198.18.0.1
	printf 'link add x type rxe netdev d0\n%.0s' {1..100} >/tmp/batch
	not "${user[@]}" rdma -f -b /tmp/batch 2>/dev/null
	expect_match "$("${user[@]}" keelctl why)" $'198.18.0.1[^\n]*\n[^\n]* ago, 100 times, pid [^\n]*$'
	"${user[@]}" bash -c 'for i in {1..70}; do keelctl resolve 198.18.0.2; done' >/dev/null || true
	expect_match "$("${user[@]}" keelctl why)" '198.18.0.1.*100 times.*198.18.0.2'
	expect_eq 'the entries' "$("${user[@]}" keelctl why | wc -l)" 64
	printf 'link add x type t%d netdev d0\n' {1..100} >/tmp/batch
	not keelctl resolve 198.18.0.3
	not rdma -f -b /tmp/batch 2>/dev/null
	expect_match "$(keelctl why)" '198.18.0.3.*"t100"'
}

# libfabric makes QPs until it has found the limit of inline data, and is refused 18 times.
# It also binds to each address of the host.
test_why_after_probes() {
	local user=(setpriv --reuid=4243 --regid=4243 --clear-groups)

	keel_only "keelctl is Keel's"
	topo_single
	ip_at a 'link add d1 up type dummy' 'addr add 198.51.100.'{1,2,3}'/32 dev d1'
	not "${user[@]}" keelctl resolve 198.18.0.1
	FI_PROVIDER=verbs "${user[@]}" fi_info -p verbs >/dev/null
	expect_match "$("${user[@]}" keelctl -j why | jq -r '[.[].reason] | join("|")')" \
		'^there is no route to 198.18.0.1\|[^|]* has no RDMA device here\|max_inline_data is 5[0-9]+, and the limit is 512$'

	# The probes are the newer entries, and yet those that make room.
	"${user[@]}" bash -c 'for i in {2..64}; do rdma link add x type rxe netdev d0; done' 2>/dev/null || true
	expect_eq 'the reasons' "$("${user[@]}" keelctl why | grep -cE '198.18.0.1|CAP_NET_ADMIN')" 64
}

# finds STATUS CHECK RESULT REGEX [PREFIX...]
finds() {
	local status=0

	"${@:5}" keelctl -j doctor >/tmp/out || status=$?
	expect_match "$(</tmp/out)" "\"check\":\"$2\",\"result\":\"$3\",\"finding\":\"[^}]*$4"
	expect_eq "the status with: $(</tmp/out)" $status "$1"
}

test_doctor() {
	local nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)

	keel_only "keelctl is Keel's"
	finds 0 device warning 'rdma link add'
	topo_single
	expect_match "$(keelctl doctor)" '^Host
  WARNING  Keel is loaded until the next boot
           -> "keelctl enable" makes that last
  ok       /dev/infiniband/rdma_cm can be opened
.*

Device r0: rxe on d0
  ok       r0 is up
  ok       r0 has an address: GID . is 192.0.2.1 of d0
  ok       r0 has a path MTU of 1024

Port mapper iwpmd
  ok       nothing needs it

0 problems, 1 warning$'
	expect_eq 'the checks that pass' \
		"$(keelctl -j doctor | jq -r '.[] | select(.result == "ok").check' | xargs)" \
		'node node memlock port gids mtu iwpmd'
	finds 0 memlock warning 'only 64 KiB' prlimit --memlock=65536 "${nobody[@]}"
	chmod 600 /dev/infiniband/uverbs*
	finds 2 node problem 'cannot open /dev/infiniband/uverbs' "${nobody[@]}"
	set_iwarp port_map 1
	finds 0 iwpmd warning 'start one'
	ip_at a 'address flush dev d0' 'link set d0 mtu 700'
	wait_until_not gid_index r0 192.0.2.1
	finds 0 gids warning 'give d0 an address'
	finds 0 mtu warning 'path MTU of 512'
	ip link set d0 down
	finds 2 port problem 'r0 is down; .*ip link set d0 up'
	unload_stack
	finds 2 core problem 'not built for this kernel'
	exits 2 'keel_core is not installed for this kernel' enable
}

test_doctor_on_switch() {
	local depends

	install_stacks keel_facade 9pnet_rdma ib_ipoib
	mock_initramfs_tools
	depends=/lib/modules/$(uname -r)/modules.dep
	finds 2 depmod ok 'does not take'
	keelctl enable >/dev/null
	finds 0 facade ok 'can use software devices'
	expect_eq 'the first checks that pass' \
		"$(jq -r '.[:6][] | select(.result == "ok").check' /tmp/out | xargs)" \
		'core depmod facade config modprobe initramfs'

	echo 'softdep rdma_* pre: configfs' >/etc/modprobe.d/other.conf
	finds 2 modprobe problem 'install line for rdma_cm; remove the softdep'
	mv /etc/modprobe.d/{other,early}.conf
	echo 'install ib_core true' >/etc/modprobe.d/early.conf
	finds 2 modprobe problem 'install line for ib_core'
	rm /etc/modprobe.d/early.conf

	sed -i /ipoib/d $SWITCH_FILE
	touch -d yesterday "$IMAGE"
	finds 0 config warning 'lacks lines .*enable upgrade'
	file_has /tmp/out '/boot/initrd.img-[^ ]* is older than Keel or its settings; .*update-initramfs -u'
	enabled_by_0_1_0 no-card
	finds 2 config problem 'from an earlier keelctl.*enable upgrade'
	keelctl enable upgrade
	finds 0 initramfs ok 'no initramfs is older'

	sed -i '/^9pnet_rdma/s/$/ keel_facade.ko/' "$depends"
	finds 2 depmod problem 'made 9pnet_rdma depend on keel_facade'
	sed -i '/^keel_facade/d; s/ keel_facade.ko//' "$depends"
	finds 0 facade warning 'not built for this kernel.*make.log'
}

test_doctor_on_bridge() {
	keel_only "keelctl is Keel's"
	ip_at a 'link add br0 up type bridge' 'link add d0 up mtu 9000 master br0 type dummy'
	add_device a r0 d0
	finds 0 gids warning 'only link-local GIDs; give the bridge br0 an address'
	ip address add 192.0.2.1/24 dev d0
	finds 0 gids warning '192.0.2.1 is on d0, .*; move the address to br0'
	ip_at a 'address del 192.0.2.1/24 dev d0' 'address add 192.0.2.1/24 dev br0' \
		'link add link br0 name v40 up mtu 1500 type vlan id 40' \
		'address add 198.51.100.1/24 dev v40'
	finds 0 mtu warning 'v40 has an MTU of 1500, .*path MTU, 4096; raise it to 4192'
	expect_eq 'the results for GIDs' \
		"$(jq -r '.[] | select(.check == "gids").result' /tmp/out)" ok
}

test_doctor_on_bond() {
	keel_only "keelctl is Keel's"
	ip_at a 'link add bond0 up type bond mode active-backup miimon 100' \
		'link add d0 master bond0 type dummy' 'link add d1 master bond0 type dummy' \
		'link set bond0 type bond active_slave d0' 'address add 192.0.2.1/24 dev bond0'
	add_device a r1 d1
	finds 0 standby warning 'r1 stands by, and d0, the active member of bond0, has no device'
	add_device a r0 d0
	finds 0 standby ok 'r1 stands by: it gets the addresses of bond0 if d0 fails'
	expect_eq 'the warnings' "$(jq -r '.[] | select(.result != "ok").check' /tmp/out)" core
	ip link set bond0 type bond active_slave d1
	finds 0 standby ok 'r0 stands by'
	file_has /tmp/out 'r1 has an address: GID . is 192.0.2.1 of bond0'
}

# doctor_on_full_table bond MODE | team: its only member is in use.
doctor_on_full_table() {
	keel_only "keelctl is Keel's"
	ip link add d0 type dummy
	if [[ $1 == bond ]]; then
		ip_at a "link add up0 type bond mode $2" 'link set d0 master up0'
	else
		mkdir -p /run/teamd
		modprobe -qa team team_mode_roundrobin || skip "this kernel has no such team"
		spawn a teamd -t up0 -c '{"runner": {"name": "roundrobin"}, "ports": {"d0": {}}}'
		wait_for test -e /sys/class/net/d0/master
	fi
	ip_at a 'link set up0 up' 'link add link up0 name v40 up type vlan id 40'
	add_device a r0 d0
	ip_at a 'address add 198.18.0.'{0..255}'/32 dev v40' 'address add 192.0.2.1/24 dev up0'
	finds 0 gids warning 'r0 has no GID for 192.0.2.1 of up0; its [0-9]+ GIDs may all be taken'
	not file_has /tmp/out standby
}

add_test doctor_on_full_table.bond doctor_on_full_table bond active-backup
add_test doctor_on_full_table.lacp doctor_on_full_table bond 802.3ad
add_test doctor_on_full_table.team doctor_on_full_table team

test_doctor_on_declared() {
	keel_only "keelctl is Keel's"
	topo_single
	declare_devices 'r0 rxe d0\nr1 rxe d1\n'
	finds 0 declared warning 'r1 is missing, as there is no interface d1; .*devices.conf:2'
	file_has /tmp/out 'r0 is on d0, as declared'
	declare_devices 'i0 siw d0\nr2 rxe d0\nr3\n'
	finds 2 declared problem 'i0 is missing from d0; .*devices apply'
	file_has /tmp/out 'r2 cannot be made: d0 already has the rxe device r0.*conf:3: a line has'
}

test_doctor_on_namespaces() {
	keel_only "keelctl is Keel's"
	topo_single
	ip netns add pod
	finds 0 gids warning 'r0 has no GID in this network namespace.*macvlan' ip netns exec pod
	ip link add link d0 name m0 netns pod up type macvlan
	ip -n pod address add 192.0.2.9/24 dev m0
	finds 0 gid_0 warning "UCX_IB_GID_INDEX=$(gid_index r0 192.0.2.9)," ip netns exec pod

	ip -n pod link add d1 type dummy
	ip netns exec pod rdma link add inner type rxe netdev d1
	finds 2 port problem 'inner is down; .*in another namespace'
	expect_eq 'the last checks' "$(jq -r '.[-7:][].check' /tmp/out | xargs)" \
		'port gids mtu port gids mtu iwpmd'
	expect_eq 'the first device' "$(jq -r '.[-5].finding, .[-4].finding' /tmp/out | xargs)" \
		'inner has a path MTU of 1024 r0 is up'
}

# completes WORD...: print what the last could become.
completes() {
	local COMP_WORDS=(keelctl "$@") COMP_CWORD=$# COMP_LINE="keelctl $*"

	_keelctl keelctl "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

test_completion() {
	keel_only "keelctl is Keel's"
	# shellcheck source=tools/keelctl/completion.sh
	. tools/keelctl/completion.sh
	expect_eq commands "$(completes -j d)" 'devices disable doctor'
	expect_eq interfaces "$(completes devices apply netdev l)" lo
	expect_eq options "$(completes job run --id 1 --p)" --peers
	expect_eq keywords "$(completes resolve ::1 '')" 'from vrf'
}
