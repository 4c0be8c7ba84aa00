# SPDX-License-Identifier: GPL-2.0
"""What a ULP sends its peer, in a form that two builds can be compared by."""

import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .trace import Event

_UDP, _BTH, _RETH, _ICRC = 8, 12, 16, 4
# The opcodes whose payload is a message, or ends in one, with their headers after the BTH.
_MESSAGES = {0x00: ("send", 0), 0x04: ("send", 0), 0x05: ("send", 4), 0x17: ("send", 4),
             0x09: ("RDMA write", 4), 0x0b: ("RDMA write", _RETH + 4)}
_WITH_IMMEDIATE = (0x05, 0x09, 0x0b)
_WITH_RETH = (0x06, 0x0a, 0x0b, 0x0c)
_UD_SEND, _DETH, _MAD_ATTRIBUTE, _MAD = 0x64, 8, 16, 256
# Where the private data begins in the CM's messages, by their attribute.
_PRIVATE = {0x10: ("connect request", 164), 0x12: ("reject", 108), 0x13: ("connect reply", 60)}
# A byte with more values than this is a count or an index, and no type, flag or version.
_FEW = 4
_KEY_OR_ADDRESS = -1


class Message(NamedTuple):
    sender: str     # client or server
    what: str
    length: int


# The values that each byte of each sort of message has had.
Wire = Mapping[Message, Sequence[frozenset[int]]]


class Difference(NamedTuple):
    message: Message
    old: str
    new: str


def _packets(events: Iterable[Event]) -> Iterator[tuple[str, bytes, int]]:
    """The sender, what the trace has kept from the BTH on, and the whole length of that."""
    for fields in (event.fields for event in events if event.name == "rxe_fi_packet"):
        data = bytes.fromhex(fields["data"][:len(fields["data"]) & ~1])
        if fields["direction"] == "tx" and data:
            start = (40 if data[0] >> 4 == 6 else 20) + _UDP
            if len(data) >= start + _BTH:
                padding = data[start + 1] >> 4 & 3
                length = int(fields["len"]) - start - padding - _ICRC
                yield fields["dev"].rstrip("0123456789"), data[start:start + length], length


def _messages(sender: str, packet: bytes, length: int) -> Iterator[tuple[Message, bytes]]:
    if packet[0] == _UD_SEND and len(mad := packet[_BTH + _DETH:]) == _MAD:
        if found := _PRIVATE.get(struct.unpack_from(">H", mad, _MAD_ATTRIBUTE)[0]):
            yield Message(sender, found[0], _MAD - found[1]), mad[found[1]:]
    elif found := _MESSAGES.get(packet[0]):
        start = _BTH + found[1]
        yield Message(sender, found[0], length - start), packet[start:]
        if packet[0] in _WITH_IMMEDIATE:
            yield Message(sender, "immediate data", 4), packet[start - 4:start]


def _masked(payload: bytes, names: Iterable[bytes]) -> list[int]:
    values = list(payload)
    for name in names:
        at = -1
        while (at := payload.find(name, at + 1)) >= 0:
            values[at:at + len(name)] = [_KEY_OR_ADDRESS] * len(name)
    return values


def of(events: Iterable[Event]) -> Wire:
    packets = list(_packets(events))
    # The addresses and rkeys that were used, which any change to an allocation may move.
    used = {field for _, packet, _ in packets if packet[0] in _WITH_RETH
            for field in (packet[_BTH:_BTH + 8], packet[_BTH + 8:_BTH + 12])
            if int.from_bytes(field) > 0xff}
    names = used | {field[::-1] for field in used}
    payloads: dict[Message, set[bytes]] = {}
    for packet in packets:
        for message, payload in _messages(*packet):
            payloads.setdefault(message, set()).add(payload)
    return {message: tuple(map(frozenset, zip(*(_masked(one, names) for one in found))))
            for message, found in payloads.items()}


def _steady(runs: Sequence[Wire], message: Message) -> list[frozenset[int]]:
    """For each byte, its few values if all the runs agree on them, and otherwise none."""
    return [values[0] if len(set(values)) == 1 and len(values[0]) <= _FEW
            and _KEY_OR_ADDRESS not in values[0] else frozenset()
            for values in zip(*(run[message] for run in runs))]


def _only_in(runs: Sequence[Wire], others: Sequence[Wire]) -> list[Message]:
    return sorted(message for message in runs[0] if all(message in run for run in runs)
                  and not any(message in run for run in others))


def differences(old: Sequence[Wire], new: Sequence[Wire]) -> Iterator[Difference]:
    """Timing can add a message or take one away. So only one that replaces another counts."""
    def shown(values: Iterable[int]) -> str:
        return " or ".join(f"{value:#04x}" for value in sorted(values))

    for message in sorted(set(old[0]).intersection(*old, *new)):
        for at, (was, now) in enumerate(zip(_steady(old, message), _steady(new, message))):
            if was - now and now - was:
                yield Difference(message, f"byte {at} of {message.length} is {shown(was)}",
                                 f"it is {shown(now)}")
    for gone in _only_in(old, new):
        for come in _only_in(new, old):
            if gone[:2] == come[:2]:
                yield Difference(gone, f"it has {gone.length} bytes", f"it has {come.length}")
