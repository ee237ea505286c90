# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# keelctl's command line and output. The suite "resolver" tests what it says.

in_brief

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

# finds STATUS CHECK RESULT REGEX [PREFIX...]
finds() {
	local status=0

	"${@:5}" keelctl doctor >/tmp/out || status=$?
	expect_match "$(</tmp/out)" "check $2 result $3 finding [^"$'\n'"]*$4"
	expect_eq "the status with: $(</tmp/out)" $status "$1"
}

test_doctor() {
	local nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)

	keel_only "keelctl is Keel's"
	finds 0 device warning 'rdma link add'
	finds 0 core warning 'keelctl enable'
	topo_single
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
	finds 0 gids warning 'give its interface an address'
	finds 0 mtu warning 'path MTU of 512'
	ip link set d0 down
	finds 2 port problem 'r0 is down'
	unload_stack
	finds 2 core problem 'not built for this kernel'
	exits 2 'keel_core is not installed for this kernel' enable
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
	expect_eq commands "$(completes -j d)" 'disable doctor'
	expect_eq options "$(completes job run --id 1 --p)" --peers
	expect_eq keywords "$(completes resolve ::1 '')" 'from vrf'
}
