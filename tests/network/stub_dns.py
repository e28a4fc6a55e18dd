"""Loaded into the product as a spider module, it answers every lookup from STUB_DNS and logs it. None leaves."""

import json
import os
import socket

_NAMES = json.loads(os.environ["STUB_DNS"])


def _look_up(name, port, *_, **__):
    with open(os.environ["STUB_DNS_LOG"], "a") as log:
        print(name, file=log)
    if name not in _NAMES:
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    return [
        (socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port or 0))
        for address in _NAMES[name]
    ]


socket.getaddrinfo = _look_up
