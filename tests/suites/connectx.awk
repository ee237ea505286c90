# SPDX-License-Identifier: GPL-2.0
#
# Usage: awk -f connectx.awk DIFFERENCES BIND-LOG USE-LOG BIND-LOG USE-LOG
#
# Compare what mlx5_ib and then keel_connectx told port 0, field by field. Print each
# difference that the first file has no reason for, and each reason that was not needed.
#
# The card scatters its numbers, so objects get names first. Those of the program are counted
# in the order that they were made. Of the kernel's, QP 1 and what it names are compared.

BEGIN {
	split("pd=PD cqn_snd=CQ cqn_rcv=CQ srqn_rmpn_xrqn=RMP rmpn=RMP qpn=QP remote_qpn=QP " \
		"uar_page=UAR xrcd=XRCD counter_set_id=COUNTER", pairs)
	for (i in pairs) {
		split(pairs[i], pair, "=")
		refers_to[pair[1]] = pair[2]
	}
}

FNR == 1 {
	driver = ++file <= 3 ? 1 : 2
	in_program = file % 2
}

file == 1 {
	if (NF && !/^#/)
		reasons[++reason_count] = $0
	next
}

$2 == "port=0" {
	n = ++count[driver]
	lines[driver, n] = $0
	parse($0)
	if (in_program && $1 ~ /^(CREATE|ALLOC)_/)
		name[driver, kind, field["object"]] = kind == "UAR" ? "user_uar" : \
			tolower(kind) (++made[driver, kind])
	if ($1 == "CREATE_QP" && field["st"] == "0x8") {
		name[driver, "QP", field["object"]] = "gsi"
		name[driver, "CQ", field["cqn_rcv"]] = "gsi_cq"
		name[driver, "PD", field["pd"]] = "gsi_pd"
		name[driver, "RMP", field["srqn_rmpn_xrqn"]] = "placeholder"
	}
	if ($1 == "SET_ROCE_ADDRESS")
		gid[driver, field["roce_address_index"]] = field["source_l3_address"]
}

function parse(line,    words, size, i, pair) {
	split("", field)
	size = split(line, words)
	command = words[1]
	kind = command
	sub(/.*_/, "", kind)
	for (i = 3; i <= size; i++) {
		split(words[i], pair, "=")
		field[pair[1]] = pair[2]
	}
}

function name_of(driver, kind, number) {
	return (driver, kind, number) in name ? name[driver, kind, number] : "kernel_" tolower(kind)
}

function subject(driver) {
	if (command == "SET_ROCE_ADDRESS")
		return "source_l3_address" in field ? "gid_" field["source_l3_address"] : "kernel_"
	if (command == "CREATE_MKEY" && name_of(driver, "PD", field["pd"]) == "gsi_pd" &&
	    !has_gsi_key[driver]++)
		return "gsi_key"
	return name_of(driver, kind, field["object"])
}

# Addresses differ from run to run, except within a page.
function value_of(driver, key,    value) {
	value = field[key]
	if (key in refers_to && value != "0xffffff")
		return name_of(driver, refers_to[key], value)
	if (key == "dbr_addr")
		return "set"
	if (key == "start_addr")
		return "..." substr(value, length(value) - 2)
	if (key == "src_addr_index")
		return gid[driver, value]
	return value
}

function record(driver,    object, key) {
	object = subject(driver)
	if (object ~ /^kernel_/ || command !~ /^(CREATE_(QP|CQ|MKEY|RMP)|.*2(INIT|RTR|RTS)_QP|MOD|SET)/)
		return
	delete field["object"]
	if ("rgid_rip" in field)
		field["src_addr_index"] = field["src_addr_index"]
	field["command"] = "sent"
	for (key in field) {
		places[object " " command " " key]
		values[driver, object " " command " " key] = value_of(driver, key)
	}
}

function explained(difference,    i, j, words, patterns) {
	split(difference, words)
	for (i = 1; i <= reason_count; i++) {
		split(reasons[i], patterns)
		for (j = 1; j <= 5 && words[j] ~ "^(" patterns[j] ")$"; j++)
			;
		if (j > 5)
			return ++needed[i]
	}
	return 0
}

END {
	for (driver = 1; driver <= 2; driver++) {
		for (n = 1; n <= count[driver]; n++) {
			parse(lines[driver, n])
			record(driver)
		}
	}
	for (place in places) {
		compared++
		theirs = (1, place) in values ? values[1, place] : "0"
		ours = (2, place) in values ? values[2, place] : "0"
		if (theirs "" == ours "")
			continue
		differing++
		if (!explained(place " " theirs " " ours))
			print "unexplained:", place, theirs, ours
	}
	for (i = 1; i <= reason_count; i++)
		if (!needed[i] && reasons[i] !~ /varies$/)
			print "not needed:", reasons[i]
	print compared + 0, "fields are set,", differing + 0, "differ"
}
