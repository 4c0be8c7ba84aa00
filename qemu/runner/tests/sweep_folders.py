# SPDX-License-Identifier: GPL-2.0
"""Sweep folders with made-up contents, for the tests of the report."""

import dataclasses
import itertools
import json

from runner.results import folder as results
from runner.spec import stored

MARKUP = '"\'></pre></title><script>document.title="ran"</script><img src=x onerror=alert(1)>'

_ids = itertools.count()


def record(verdict="pass", **fields):
    if verdict == "fail":
        fields = {"check": "kernel", "signature": "WARNING in f", "blame": "ulp"} | fields
    return results.Record(**{"id": str(next(_ids)), "workload": "rnbd", "depth": 1, "seed": 0,
                             "rules": ["drop:nth=1"], "kind": "drop", "phase": "run", "site": "",
                             "verdict": verdict} | fields)


def write(folder, records, shard=1, shards=1, text="text", timeline=None):
    """Each failed record also gets a finding, with `text` wherever a guest's words can be."""
    settings = results.Settings(["rnbd"], "debug", [], False, 1, 0, 1, False, [], shard, shards)
    stored.write(folder / results.SETTINGS, dataclasses.asdict(settings))
    (folder / results.CASES).write_text("".join(json.dumps(vars(item)) + "\n" for item in records))
    timeline = timeline or [(1.0, "client", "fault", text), (1.1, "server", "error", text),
                            (31.0, "", "failure", text)]
    moments = [dict(zip(("time", "lane", "what", "text"), moment)) for moment in timeline]
    for number, item in enumerate(item for item in records if item.verdict == "fail"):
        path = folder / results.FINDINGS / str(number)
        found = results.Finding(*item.cause, item.check, text, [text], item.rules, 0, text, True,
                                False, 1, 1.0).to_json()
        del found["path"], found["cases"]
        stored.write(path / results.GROUP, found)
        stored.write(path / "case.json", {"result": {"timeline": moments}})
        (path / "log").write_bytes(b"\xff\0" + text.encode())
        (path / "reproduce.sh").write_text(text)
    return folder


def full_of_markup(folder):
    return write(folder, [record(recovery_seconds=31), record("error", note=MARKUP),
                          record("fail", signature=MARKUP + "x" * 500, phase="setup")], text=MARKUP)
