# SPDX-License-Identifier: GPL-2.0
#
# Usage: awk -f tools/layers.awk FILE...	(the sources of the modules, by their paths from the top)
#
# Print each #include and each use of a core function that goes against the table below, and
# each export that include/keel does not declare. Functions are followed by name because
# any file may include include/keel, which declares some of every layer.

BEGIN {
	may_use["include/keel"] = ""
	may_use["core/base"]	= may_use["core/probes"] = ""
	may_use["core/addr"]	= "core/base"
	may_use["core/verbs"]	= "core/base core/addr"
	may_use["core/cm"]	= lower = "core/base core/addr core/verbs"
	may_use["core/cm/iwarp"] = may_use["core/cm/roce"] = lower " core/cm"
	may_use["core/nl"]	= may_use["core/sysfs"] = lower " core/cm"
	may_use["core/ucm"]	= may_use["core/uverbs"] = lower " core/cm"
	may_use["core"]		= lower " core/cm core/nl core/sysfs core/ucm core/uverbs"

	may_use["drivers/soft"]	= may_use["drivers/card"] = ""
	may_use["drivers/iwarp"] = "drivers/soft"
	may_use["drivers/roce"]	= "drivers/soft drivers/roce/ru"
	may_use["drivers/roce/ru"] = "drivers/soft drivers/roce"
	may_use["drivers/broadcom"] = may_use["drivers/connectx"] = "drivers/card"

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
	else if (header && header != "core/compat.h" && !allows(folder, folder_of(header)))
		complain(place, folder " may not include " header)
	next
}

/^[ \t]*(\/\*|\*( |$))/ { next }

/^EXPORT_SYMBOL(_GPL)?\(/ {
	split($0, parts, /[()]/)
	exported[parts[2]] = place
	next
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
	for (name in exported)
		if (!(name in declared))
			complain(exported[name], name " is exported, but is not in include/keel")
	exit failed
}
