# SPDX-License-Identifier: GPL-2.0
"""The traced RoCE packets as a pcapng file."""

import struct
from collections.abc import Iterable

from ..verdict.trace import Event

_SECTION, _INTERFACE, _PACKET = 0x0A0D0D0A, 1, 6
_COMMENT, _INTERFACE_NAME = 1, 2
_LINKTYPE_RAW_IP = 101


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


def _option(code: int, text: str) -> bytes:
    data = text.encode()
    return struct.pack("<HH", code, len(data)) + _padded(data) + bytes(4)


def _block(kind: int, body: bytes) -> bytes:
    length = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", kind) + length + body + length


def encode(events: Iterable[Event]) -> bytes:
    """One interface for each device. A dropped packet has the comment "dropped"."""
    blocks = [_block(_SECTION, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))]
    devices: list[str] = []
    for event in events:
        fields = event.fields
        if event.name != "rxe_fi_packet" or "data" not in fields:
            continue
        if fields["dev"] not in devices:
            devices.append(fields["dev"])
            blocks.append(_block(_INTERFACE, struct.pack("<HHI", _LINKTYPE_RAW_IP, 0, 0)
                                 + _option(_INTERFACE_NAME, fields["dev"])))
        # The console cuts long lines of a trace that was dumped by a crash.
        data = bytes.fromhex(fields["data"][:len(fields["data"]) & ~1])
        head = struct.pack("<5I", devices.index(fields["dev"]),
                           *divmod(round(event.time * 1e6), 1 << 32), len(data), int(fields["len"]))
        comment = _option(_COMMENT, "dropped") if fields["dropped"] == "1" else b""
        blocks.append(_block(_PACKET, head + _padded(data) + comment))
    return b"".join(blocks)
