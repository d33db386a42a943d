"""Connecting to public addresses only.

The name is resolved once and the connection goes to the address that was judged, so a name that
answers differently a moment later gains nothing.
"""

import ipaddress
import socket
from collections.abc import Iterable

import httpcore

from swarmdesk.core.concurrency import in_thread
from swarmdesk.core.errors import ToolError
from swarmdesk.core.ranking import interleaved

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_SECONDS_AN_ADDRESS = 5.0


def resolve(host: str, port: int) -> list[str]:
    """Each address of a host, once."""
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(each[4][0]) for each in found))


def is_public(text: str) -> bool:
    """Whether an IP address, and any IPv4 address that it carries, lies on the open internet."""
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        # These forms carry an IPv4 address, which is where the packets end up.
        carried = address.ipv4_mapped or address.sixtofour
        if address in _NAT64:
            carried = ipaddress.IPv4Address(address.packed[-4:])
        if carried:
            return is_public(str(carried))
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


class PublicNetwork(httpcore.AsyncNetworkBackend):
    """Connects to the very address that it checked, so that DNS cannot change it between."""

    def __init__(self, allowed_hosts: str) -> None:
        """`allowed_hosts` is comma-separated: each a name or an address, with or without a port."""
        self._allowed = {each.strip().lower().rstrip(".") for each in allowed_hosts.split(",")}
        self._network = httpcore.AnyIOBackend()

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        try:
            addresses = await in_thread(lambda: resolve(host, port))
        except (OSError, UnicodeError) as error:
            raise ToolError(
                f"The host {host} was not found. Check the address, and that this machine is online."
            ) from error
        if not self._allows(host, port) and not all(map(is_public, addresses)):
            raise ToolError(
                f"{host} is a private or local address, and only public ones are fetched. "
                "The user can allow it by naming it in SWARMDESK_ALLOW_HOSTS."
            )
        *others, last = _families_in_turn(addresses)
        for address in others:
            try:
                return await self._network.connect_tcp(address, port, _SECONDS_AN_ADDRESS)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return await self._network.connect_tcp(last, port, timeout)

    def _allows(self, host: str, port: int) -> bool:
        name = host.lower().rstrip(".")
        return not self._allowed.isdisjoint(
            (name, f"[{name}]", f"{name}:{port}", f"[{name}]:{port}")
        )


def _families_in_turn(addresses: list[str]) -> list[str]:
    """Where IPv6 is broken, its addresses must not use up all of the time."""
    first = [each for each in addresses if (":" in each) == (":" in addresses[0])]
    second = [each for each in addresses if each not in first]
    return interleaved([first, second])
