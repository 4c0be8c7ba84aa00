# SPDX-License-Identifier: GPL-2.0
"""A workload's paths: a link each, with an rxe device on both ends."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..build.kernel import Kernel
from ..protocol.script import Op

SIDES = ("client", "server")


@dataclass(frozen=True)
class End:
    side: str
    path: int

    @property
    def device(self) -> str:
        return f"{self.side}{self.path}"

    @property
    def netdev(self) -> str:
        return "eth" + self.device

    @property
    def address(self) -> str:
        return f"10.0.{self.path}.{SIDES.index(self.side) + 1}"

    @property
    def link_local(self) -> str:
        return f"fe80::{SIDES.index(self.side) + 1}"

    @property
    def mac(self) -> str:
        """RTRS tells devices apart by a GUID that is made from this."""
        return f"02:00:00:00:{self.path:02x}:{SIDES.index(self.side) + 1:02x}"

    @property
    def peer(self) -> "End":
        return End(SIDES[1 - SIDES.index(self.side)], self.path)


def ends(paths: int, sides: Sequence[str] = SIDES) -> list[End]:
    return [End(side, path) for path in range(paths) for side in sides]


# Both ends of a link may be in this guest. IPv6 is to leave no timers running.
SYSCTLS = {"net/ipv4/conf/all/accept_local": "1", "net/ipv4/conf/all/rp_filter": "0",
           "net/ipv4/conf/default/rp_filter": "0", "net/ipv6/conf/default/accept_dad": "0",
           "net/ipv6/conf/default/router_solicitations": "0"}


def commands(kernel: Kernel, paths: int, sides: Sequence[str] = SIDES) -> Iterator[str]:
    """For `ip -batch`. A guest that is only one side has a NIC for each path, in order."""
    yield "link set lo up"
    for end in ends(paths, sides[:1]):
        if len(sides) == 1:
            yield f"link set eth{end.path} name {end.netdev} address {end.mac}"
        else:
            yield (f"link add {end.netdev} address {end.mac} type veth "
                   f"peer name {end.peer.netdev} address {end.peer.mac}")
    for end in ends(paths, sides):
        yield f"address add {end.address}/16 dev {end.netdev} noprefixroute"
        yield f"link set {end.netdev} up"
    for end in ends(paths, sides):
        yield f"route add {end.peer.address}/32 dev {end.netdev} src {end.address}"
        yield f"neigh add {end.peer.address} lladdr {end.peer.mac} dev {end.netdev} nud permanent"
        if kernel.config.get("CONFIG_IPV6") == "y":
            yield f"address add {end.link_local}/64 dev {end.netdev} nodad"
            yield (f"neigh add {end.peer.link_local} lladdr {end.peer.mac} dev {end.netdev} "
                   "nud permanent")
    # The other end's address is a local one too, and yet the way to it has to be the link.
    if len(sides) > 1 and kernel.has("IP_MULTIPLE_TABLES"):
        yield from ("rule add pref 2 lookup local", "rule delete pref 0")
        yield from (f"rule add pref 1 iif lo to {end.address} lookup main" for end in ends(paths))


def environment(paths: int) -> dict[str, str]:
    return {"PATHS": str(paths), **{end.device.upper(): end.address for end in ends(paths)}}


def ops(kernel: Kernel, paths: int, sides: Sequence[str] = SIDES) -> Iterator[Op]:
    for name, value in SYSCTLS.items():
        yield ("write", f"/proc/sys/{name}", value, "optional")
    yield ("must", "exec", "60", "sh", "-c", 'printf "%s\\n" "$@" | /usr/local/bin/ip -batch -',
           "network", *commands(kernel, paths, sides))
    for name, value in environment(paths).items():
        yield ("setenv", name, value)
    for end in ends(paths, sides):
        yield ("device", end.device, end.netdev)
