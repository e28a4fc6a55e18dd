"""What kind of name or address a host is."""

from __future__ import annotations

from functools import cache, lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tldextract import TLDExtract

_NAT64 = ip_network("64:ff9b::/96")
_METADATA_ADDRESSES = (ip_address("fd00:ec2::254"), ip_address("100.100.100.200"))  # not link-local in form
_GLOBAL_UNICAST = ip_network("2000::/3")  # `is_global` also passes site-local and IPv4-compatible addresses


@lru_cache(maxsize=4096)
def is_private(host: str) -> bool:
    """Is this an address outside the public internet, or a name for this machine? Other names are not looked up."""
    host = host.removesuffix(".")
    if host == "localhost" or host.endswith(".localhost"):  # RFC 6761 §6.3
        return True
    address = _address(host)
    if address is None:
        return False
    if isinstance(address, IPv6Address) and address not in _GLOBAL_UNICAST:
        return True
    return not address.is_global or address.is_multicast


def is_link_local(host: str) -> bool:
    """Cloud machines hand out their own credentials on such addresses."""
    address = _address(host)
    return address is not None and (address.is_link_local or address in _METADATA_ADDRESSES)


def _address(host: str) -> IPv4Address | IPv6Address | None:
    """An IPv4 address that is spelt as IPv6 is given as IPv4."""
    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        return None
    if isinstance(address, IPv4Address):
        return address
    translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
    return address.ipv4_mapped or address.sixtofour or translated or address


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
