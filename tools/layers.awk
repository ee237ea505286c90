# SPDX-License-Identifier: GPL-2.0
#
# Usage: awk -f tools/layers.awk FILE...	(the sources of the modules, by their paths from the top)
#
# Print each #include and each use of a core function that goes against the table below, each
# export that include/keel does not declare, and each circle of calls where there may be none.
# Functions are followed by name because any file may include include/keel, which declares some
# of every layer. A row for a single file adds to that of its folder.

BEGIN {
	may_use["include/keel"] = ""
	may_use["core/odp"]	= may_use["core/probes"] = ""
	may_use["core/base"]	= "core/odp"
	may_use["core/addr"]	= "core/base"
	may_use["core/verbs"]	= "core/odp core/base core/addr"
	may_use["core/cm"]	= lower = "core/odp core/base core/addr core/verbs"
	may_use["core/cm/iwarp"] = may_use["core/cm/roce"] = lower " core/cm"
	may_use["core/nl"]	= may_use["core/sysfs"] = lower " core/cm"
	may_use["core/ucm"]	= may_use["core/uverbs"] = lower " core/cm"
	may_use["core/umad"]	= may_use["core/configfs"] = lower " core/cm"
	may_use["core"]		= lower " core/cm core/nl core/sysfs core/ucm core/uverbs" \
				  " core/umad core/configfs"

	may_use["drivers/soft"]	= may_use["drivers/card"] = ""
	may_use["drivers/iwarp"] = "drivers/soft"
	may_use["drivers/roce/base"] = "drivers/soft"
	may_use["drivers/ru"]	= "drivers/soft drivers/roce/base"
	may_use["drivers/roce"]	= "drivers/soft drivers/roce/base"
	may_use["drivers/roce/device.c"] = may_use["drivers/roce/main.c"] = "drivers/ru"
	may_use["drivers/roce/receive.c"] = "drivers/ru"
	may_use["drivers/broadcom"] = may_use["drivers/connectx"] = "drivers/card"

	may_use["facade"]	= ""

	# In these folders no file may call one that calls it back, however indirectly.
	# Two of the core's are missing. In core/base, a device attaches to its netdev, whose events
	# queue the work that moves or removes the device. In core/ucm, an id owns its unread events,
	# and an unread connection request owns a new id, so destroying either destroys the other.
	one_way = "^(core/(addr|configfs|nl|odp|sysfs|umad|uverbs|verbs)|facade|" \
		  "drivers/(soft|roce|roce/base|ru))$"
	# How the names of the functions that those files share begin.
	shared_name = "(keel|counter|iwpm|nldev|umad|uverbs|view|soft|roce|ru|facade)_[a-z0-9_]+"

	for (i = 1; i < ARGC; i++)
		exists[ARGV[i]]
}

function complain(place, text)
{
	print place ": " text
	failed = 1
}

function folder_of(path)
{
	sub(/\/[^\/]*$/, "", path)
	return path
}

function allows(from, to)
{
	return from == to || index(" " may_use[from] " ", " " to " ")
}

# As the compiler looks for it: beside the file, and then where Kbuild's -I options say.
function find_header(name,	places, count, i)
{
	count = split(folder " core drivers", places)
	for (i = 1; i <= count; i++)
		if ((places[i] "/" name) in exists)
			return places[i] "/" name
}

# Depth first. A file that is met again while it is still being visited is part of a circle.
function visit(file, path,	callees, count, i)
{
	if (visiting[file])
		complain(file, "is in a circle of calls:" substr(path, index(path " ", " " file " ")))
	if (file in visited)
		return
	visited[file]
	visiting[file] = 1
	count = split(calls[file], callees)
	for (i = 1; i <= count; i++)
		visit(callees[i], path " " callees[i])
	visiting[file] = 0
}

FNR == 1 {
	folder = folder_of(FILENAME)
	if (!(folder in may_use))
		complain(FILENAME, "tools/layers.awk does not know " folder)
}

{ place = FILENAME ":" FNR }

/^#[ \t]*include/ && split($0, parts, /["<>]/) == 3 {
	header = find_header(parts[2])
	if (parts[2] ~ /\.\.|\.c$/)
		complain(place, "includes " parts[2] ", which is not a header named from the top")
	else if (header && header != "core/compat.h" && !allows(folder, folder_of(header)) &&
		 !(FILENAME in may_use && allows(FILENAME, folder_of(header))))
		complain(place, folder " may not include " header)
	next
}

/^[ \t]*(\/\*|\*( |$))/ { next }

# keel_soft exports to the providers of this tree, through its own headers.
/^EXPORT_SYMBOL(_GPL)?\(/ && folder != "drivers/soft" {
	split($0, parts, /[()]/)
	exported[parts[2]] = place
	next
}

folder ~ one_way && FILENAME ~ /\.c$/ {
	line = $0
	sub(/\/\*.*/, "", line)
	while (match(line, shared_name)) {
		name = substr(line, RSTART, RLENGTH)
		line = substr(line, RSTART + RLENGTH)
		if ($0 ~ /^[a-z]/ && $0 !~ /^static/ && line ~ /^\(/)
			defined_in[name] = FILENAME
		else
			mentions[FILENAME, name]
	}
}

{
	line = $0
	sub(/\/\*.*/, "", line)
	defines = FILENAME ~ /^core.*\.c$/ && line ~ /^[a-z]/ && line !~ /^static/
	while (match(line, /keel_[a-z0-9_]+/)) {
		name = substr(line, RSTART, RLENGTH)
		line = substr(line, RSTART + RLENGTH)
		if (defines && line ~ /^\(/)
			home[name] = folder
		else if (folder == "include/keel")
			declared[name]
		else if (folder ~ /^core/)
			used[folder, name] = place
	}
}

END {
	for (use in used) {
		split(use, parts, SUBSEP)
		to = home[parts[2]]
		# A transport's functions are the connection manager's to those above it.
		if (parts[1] !~ /^core\/cm\//)
			sub(/^core\/cm\/.*/, "core/cm", to)
		if (to && !allows(parts[1], to))
			complain(used[use], parts[1] " may not call " parts[2] "(), of " to)
	}
	for (use in mentions) {
		split(use, parts, SUBSEP)
		to = defined_in[parts[2]]
		if (to && to != parts[1] && !index(calls[parts[1]] " ", " " to " "))
			calls[parts[1]] = calls[parts[1]] " " to
	}
	for (i = 1; i < ARGC; i++)
		visit(ARGV[i], " " ARGV[i])
	for (name in exported)
		if (!(name in declared))
			complain(exported[name], name " is exported, but is not in include/keel")
	exit failed
}
