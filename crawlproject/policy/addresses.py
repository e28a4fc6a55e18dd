"""What kind of name or address a host is."""

from __future__ import annotations

from functools import cache, lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tldextract import TLDExtract

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")  # `is_global` also passes site-local and IPv4-compatible addresses


@lru_cache(maxsize=4096)
def is_private(host: str) -> bool:
    """Is this an address outside the public internet, or a name for this machine? Other names are not looked up."""
    host = host.removesuffix(".")
    if host == "localhost" or host.endswith(".localhost"):  # RFC 6761 §6.3
        return True
    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if isinstance(address, IPv6Address) and address not in _GLOBAL_UNICAST:
        return True
    return not address.is_global or address.is_multicast


@lru_cache(maxsize=4096)
def registered_domain(host: str) -> str:
    """The part of a name that one owner controls. An address is its own domain."""
    if host.count(".") < 2:  # which spares most small crawls the loading of the list
        return host
    parts = _suffixes()(host)
    if parts.suffix:
        return parts.top_domain_under_public_suffix or host
    if parts.ipv4 or parts.ipv6:
        return host
    return ".".join(host.split(".")[-2:])  # the list's default rule: an unknown last label is a suffix


@cache
def _suffixes() -> TLDExtract:
    from tldextract import TLDExtract  # slow to import, and few crawls need it

    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)
