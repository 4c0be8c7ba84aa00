# SPDX-License-Identifier: GPL-2.0
#
# Makes a header from the kinds in the schema: with part=files one that includes their C files,
# and with part=list one that counts and lists them. faults/NAME.c defines NAME_kind.

/^[a-z]/ {
	in_kinds = $1 == "kinds:"
}

in_kinds && /^  [a-z]/ {
	sub(/:.*/, "")
	files = files "#include \"faults/" $1 ".c\"\n"
	list = list " &" $1 "_kind,"
	count++
}

END {
	if (part == "files")
		printf "%s", files
	else
		printf "#define RXE_FI_NR_KINDS %d\n#define RXE_FI_KINDS%s\n", count, list
}
