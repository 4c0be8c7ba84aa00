# SPDX-License-Identifier: GPL-2.0
#
# Applies tables of edits to the files in $DIR, which are copies of those in $ORIGIN.
# An edit is a paragraph of lines "KEY<tab>VALUE":
#
#   file  the file to change
#   find  the anchor: plain text that occurs exactly once. With ^ in front, it counts only
#         where nothing but indentation precedes it.
#   make  what takes its place; @ stands for the anchor and \n for a new line. Several of
#         these are joined with spaces, so that rxe's code keeps its line numbers.
#   if    optional: plain text. The edit is only for kernels whose file has it.
#
# A mend has two more:
#
#   mend  its name, by which $SKIP can leave it out
#   bug   the faulty code, compared without comments and white space. Where the file no longer
#         has it, the mend is skipped.

function fail(message)
{
	print "rxe_fi: " message >"/dev/stderr"
	failed = 1
}

function load(file,    path, line, status)
{
	if (file in text)
		return 1
	path = ENVIRON["DIR"] "/" file
	while ((status = (getline line <path)) > 0)
		text[file] = text[file] line "\n"
	close(path)
	return status == 0
}

function bare(code,    kept, at)
{
	while ((at = index(code, "/*"))) {
		kept = kept substr(code, 1, at - 1)
		code = substr(code, at + 2)
		code = substr(code, index(code, "*/") + 2)
	}
	kept = kept code
	gsub(/[ \t\n]+/, "", kept)
	return kept
}

function starts_line(code, at)
{
	while (--at > 0 && substr(code, at, 1) ~ /[ \t]/)
		;
	return at == 0 || substr(code, at, 1) == "\n"
}

# Returns the number of matches, and leaves the place of the last in "found".
function search(code, anchor, first_on_line,    count, at, step)
{
	while ((step = index(substr(code, at + 1), anchor))) {
		at += step
		if (!first_on_line || starts_line(code, at)) {
			found = at
			count++
		}
	}
	return count + 0
}

function expand(template, anchor,    at)
{
	gsub(/\\n/, "\n", template)
	at = index(template, "@")
	return at ? substr(template, 1, at - 1) anchor substr(template, at + 1) : template
}

function wanted(name, file)
{
	mends[name] = 1
	if (("all" in skip) || (name in skip))
		return 0
	return index(bare(text[file]), bare(edit["bug"]))
}

function apply(    file, origin, anchor, first_on_line, count)
{
	file = edit["file"]
	origin = ENVIRON["ORIGIN"] "/" file
	anchor = edit["find"]
	first_on_line = sub(/^\^/, "", anchor)
	if (file == "" || anchor == "" || edit["make"] == "")
		return fail(where ": an edit needs file, find and make")
	if (!load(file))
		return fail(where ": there is no " origin)
	if (("if" in edit) && !index(text[file], edit["if"]))
		return
	if (("mend" in edit) && !wanted(edit["mend"], file))
		return
	count = search(text[file], anchor, first_on_line)
	if (count != 1)
		return fail(where ": the anchor \"" anchor "\" occurs " count " times in " origin \
			    "; it must occur exactly once")
	text[file] = substr(text[file], 1, found - 1) expand(edit["make"], anchor) \
		     substr(text[file], found + length(anchor))
}

function finish()
{
	if (where != "")
		apply()
	where = ""
	split("", edit)
}

BEGIN {
	for (i = split(ENVIRON["SKIP"], names, ","); i > 0; i--)
		skip[names[i]] = 1
}

FNR == 1 || !NF {
	finish()
}

NF && !/^#/ {
	if (where == "")
		where = FILENAME ":" FNR
	value = $0
	sub(/^[a-z]+[ \t]+/, "", value)
	if ($1 in edit)
		value = edit[$1] " " value
	edit[$1] = value
}

END {
	finish()
	for (name in skip)
		if (name != "all" && !(name in mends))
			fail("there is no mend \"" name "\" to skip")
	if (failed)
		exit 1
	for (file in text)
		printf "%s", text[file] >(ENVIRON["DIR"] "/" file)
}
