// SPDX-License-Identifier: GPL-2.0
// Lists the places for a mistake in an error path, as: KIND FILE LINE FUNCTION WORD
// An error path is the body of an "if" that ends in a jump, or what comes after a label.

@initialize:python@
@@
def found(kind, positions, word):
    for p in positions:
        print(kind, p.file, p.line, p.current_element, word)

@undo exists@
identifier f =~ "free|put|release|unlock|destroy|dealloc|dereg|unregister|unmap|close";
identifier label;
position p;
@@
(
 if (...) { ... when any
	f@p(...);
	... when any
	\(goto label;\|return ...;\) }
|
 label: ... when any
	f@p(...);
)

@script:python@
p << undo.p;
f << undo.f;
@@
found("omit", p, f)

@cancel@
identifier f =~ "^cancel_|^del_timer|^timer_delete";
position p;
@@
 f@p(...);

@script:python@
p << cancel.p;
f << cancel.f;
@@
found("omit", p, f)

@jump@
identifier label;
position p;
@@
 goto@p label;

@script:python@
p << jump.p;
label << jump.label;
@@
found("goto", p, label)

@target@
identifier label;
position p;
@@
 label@p:

@script:python@
p << target.p;
label << target.label;
@@
found("label", p, label)

@failure exists@
identifier status =~ "^(err|ret|rc|error)$";
identifier label;
constant code;
position p;
@@
(
 return@p -code;
|
 return@p PTR_ERR(...);
|
 if (...) { ... when any
	return@p status; }
|
 if (...) return@p status;
|
 label: ... when any
	return@p status;
)

@script:python@
p << failure.p;
@@
found("success", p, "0")
