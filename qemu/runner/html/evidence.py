# SPDX-License-Identifier: GPL-2.0
"""What the page shows of one finding's folder: timeline, log and script, cut to a readable size."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from ..spec import stored

MAX_ROWS = 120
MAX_LOG_BYTES = 256 * 1024
# A pause this long is drawn, since the rows themselves are evenly spaced.
GAP_SECONDS = 1.0


@dataclass
class Row:
    """A moment of the timeline, or several alike. Any lane but client and server spans both."""

    time: float
    lane: str
    what: str
    text: str
    count: int = 1
    gap: float = 0.0


@dataclass(frozen=True)
class Evidence:
    rows: list[Row]
    log: str
    script: str


def _rows(moments: list[Row]) -> list[Row]:
    rows: list[Row] = []
    previous = moments[0].time if moments else 0.0
    for row in moments:
        if row.time - previous >= GAP_SECONDS:
            row.gap = row.time - previous
        previous = row.time
        if rows and (rows[-1].lane, rows[-1].what, rows[-1].text) == (row.lane, row.what, row.text):
            rows[-1].count += 1
        else:
            rows.append(row)
    if len(rows) > MAX_ROWS:
        cut = slice(MAX_ROWS // 2, -MAX_ROWS // 2)
        left_out = sum(row.count for row in rows[cut])
        rows[cut] = [Row(rows[cut.start].time, "", "cut", f"{left_out} events left out")]
    return rows


def _both_ends(path: Path) -> str:
    """The first report is near the start of a long log, and the hung tasks are at its end."""
    with path.open("rb") as file:
        extra = path.stat().st_size - MAX_LOG_BYTES
        if extra <= 0:
            return file.read().decode(errors="replace")
        head = file.read(MAX_LOG_BYTES // 2)
        file.seek(extra, 1)
        text = head + f"\n[{extra} bytes left out]\n".encode() + file.read()
    return text.decode(errors="replace")


def read(folder: Path) -> Evidence:
    try:
        timeline = stored.read(folder / "case.json")["result"]["timeline"]
        moments = [Row(float(m["time"]), m["lane"], m["what"], m["text"]) for m in timeline]
        return Evidence(_rows(moments), _both_ends(folder / "log"),
                        _both_ends(folder / "reproduce.sh"))
    except (OSError, ValueError, KeyError, TypeError, OverflowError) as error:
        raise UserError(f"the finding in {folder} is damaged: {error}") from error
