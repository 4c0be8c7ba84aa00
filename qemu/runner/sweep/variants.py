# SPDX-License-Identifier: GPL-2.0
"""The settings with which a sweep tries each fault kind."""

from dataclasses import dataclass

from ..spec import schema
from .job import Pairs


@dataclass(frozen=True)
class Variant:
    """A fault kind with settings.

    `weight` is low where each site is likely to have error handling of its own, and high where
    the ULP should notice nothing or has seen the like before. `by` names the event fields that tell
    sites apart. A `thorough` variant is tried at several occurrences of a site and the others at
    one; one that `can_last` is also tried persistently.
    """

    kind: str
    text: str
    weight: float
    by: tuple[str, ...] = ()
    thorough: bool = False
    can_last: bool = False

    @property
    def settings(self) -> Pairs:
        pairs = (word.partition("=") for word in self.text.split(",") if word)
        return tuple((key, value) for key, _, value in pairs)

    @property
    def label(self) -> str:
        return f"{self.kind} {self.text}".rstrip()


# A fault this light or lighter makes the ULP recover, so a second one is tried after it.
DISRUPTIVE = 2.0
# Longer than the heartbeat and I/O timeouts of the ULPs in the kernel.
LONG_MS = 40_000

_REQUEST = ("queue", "opcode", "size")
_ANY_PACKET = "direction=rx"

_TABLE = [
    Variant("fail_verb", "", 1, thorough=True, can_last=True),
    Variant("wc_error", "", 1, _REQUEST, thorough=True, can_last=True),
    Variant("refuse_connect", "times=1", 1, ("message",), thorough=True, can_last=True),
    Variant("remote_access", "", 1.5, ("opcode",), thorough=True, can_last=True),
    Variant("device_reset", _ANY_PACKET, 1, thorough=True),
    Variant("flush", _ANY_PACKET, 1.5, thorough=True, can_last=True),
    Variant("cq_overflow", "", 1.5, ("queue",), thorough=True, can_last=True),
    Variant("fail_verb", "", 2, ("position",)),
    Variant("drop", "times=-1", 2, ("packet",), thorough=True),
    Variant("drop_cm", "times=-1", 2, ("message",)),
    Variant("port_down", f"{_ANY_PACKET},duration_ms={LONG_MS},times=1", 2, thorough=True),
    Variant("hold", f"delay_us={LONG_MS * 1000}", 2, ("queue",), thorough=True),
    Variant("drop_cm", "", 4, ("message",), thorough=True),
    Variant("rnr", "", 4, thorough=True, can_last=True),
    Variant("hold", "delay_us=100000", 5, ("queue",), can_last=True),
    Variant("drop", "", 5, ("packet",), thorough=True),
    Variant("port_down", f"{_ANY_PACKET},duration_ms=500,times=1", 6),
    Variant("refuse_connect", "times=1,reason=8", 6, ("message",)),
    Variant("wc_error", "status=wr_flush_err", 6, ("queue", "opcode")),
    Variant("fail_verb", "errno=EINVAL", 7),
    Variant("fail_verb", "errno=0,delay_us=2000", 9),
    Variant("delay", "delay_us=20000", 8, ("packet",), can_last=True),
    Variant("duplicate", "", 8, ("packet",), can_last=True),
    Variant("corrupt", "", 9, ("packet",)),
    # These break the verbs' promises. A hang or wrong data is then no bug, but a crash is.
    Variant("cq_overflow", "mode=lossy", 12),
    Variant("cq_overflow", "mode=fatal", 12),
    Variant("corrupt", "silent=1", 12),
    *(Variant("async_event", f"{_ANY_PACKET},event={event}", weight)
      for weight, events in ((3, "cq_err qp_req_err qp_access_err device_fatal port_err"),
                             (8, "comm_est path_mig_err port_active gid_change client_reregister"))
      for event in events.split()),
    *(Variant("limit", f"attribute={attribute}", 4)
      for attribute in ("mem_mgt_extensions", "atomic")),
    *(Variant("limit", f"attribute={attribute},value={value}", 5)
      for attribute, value in (("max_qp", 2), ("max_qp_wr", 16), ("max_send_sge", 1),
                               ("max_recv_sge", 1), ("max_cq", 2), ("max_cqe", 1024),
                               ("max_mr", 4), ("max_pd", 1), ("max_qp_rd_atom", 1), ("max_srq", 0),
                               ("max_fast_reg_page_list_len", 2))),
]


def variants() -> list[Variant]:
    """The table, and the defaults of any kind that it does not name."""
    named = {variant.kind for variant in _TABLE}
    return _TABLE + [Variant(kind, "", DISRUPTIVE, thorough=True)
                     for kind in schema.load().kinds if kind not in named]
