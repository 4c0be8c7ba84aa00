# SPDX-License-Identifier: GPL-2.0
"""As much of QEMU's machine protocol as we need, with a time limit on every call."""

import json
import select
import socket
import time
from typing import Any

Message = dict[str, Any]

_CALL_SECONDS = 120


class Gone(Exception):
    """QEMU has ended, or no longer answers."""


class Refused(Gone):
    """QEMU will not do what it was asked."""


class Monitor:
    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._buffer = b""
        self._events: list[Message] = []

    def _read(self, seconds: float) -> Message | None:
        deadline = time.monotonic() + seconds
        while b"\n" not in self._buffer:
            poller = select.poll()
            poller.register(self._socket, select.POLLIN)
            if not poller.poll(max(0, deadline - time.monotonic()) * 1000):
                return None
            try:
                data = self._socket.recv(65536)
            except ConnectionError:
                data = b""
            if not data:
                raise Gone("QEMU ended")
            self._buffer += data
        line, _, self._buffer = self._buffer.partition(b"\n")
        message: Message = json.loads(line)
        return message

    def send(self, command: str, arguments: Message | None = None, fd: int | None = None) -> None:
        """Without waiting for the answer, which event() then gives."""
        try:
            request = {"execute": command, "arguments": arguments or {}}
            socket.send_fds(self._socket, [json.dumps(request).encode()], [fd] if fd else [])
        except ConnectionError:
            raise Gone("QEMU ended") from None

    def call(self, command: str, arguments: Message | None = None, fd: int | None = None) -> Any:
        self.send(command, arguments, fd)
        while message := self._read(_CALL_SECONDS):
            if "event" in message:
                self._events.append(message)
            elif "error" in message:
                raise Refused(f"QEMU refused {command}: {message['error']['desc']}")
            elif "return" in message:
                return message["return"]
        raise Gone(f"QEMU did not answer {command}")

    def event(self, seconds: float) -> Message | None:
        """The next event. Waiting for one sends nothing to QEMU."""
        return self._events.pop(0) if self._events else self._read(seconds)
