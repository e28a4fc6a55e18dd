"""nginx on loopback. Its log is the record of what a crawler did."""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import trustme

_ECHO_MODULE = "/usr/lib/nginx/modules/ngx_http_echo_module.so"


@dataclass(frozen=True)
class Hit:
    began: float
    ended: float
    host: str
    target: str
    status: int

    @property
    def is_page(self) -> bool:
        return self.status == 200 and self.target.endswith((".html", "/"))


def loopback_addresses(count: int) -> list[str]:
    return [f"127.1.{number // 250}.{number % 250 + 1}" for number in range(count)]


def tls_and_gzip(folder: Path, addresses: list[str]) -> str:
    """Directives for `Nginx`. The authority is `ca.pem` in the folder."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for address in addresses:
        authority.issue_cert(address).private_key_and_cert_chain_pem.write_to_path(folder / f"{address}.pem")
    return f"ssl_certificate {folder}/$server_addr.pem; ssl_certificate_key {folder}/$server_addr.pem; gzip on;"


class Nginx:
    """It also answers as a proxy for any name, with the same site."""

    def __init__(
        self,
        root: Path,
        addresses: Sequence[str] = ("127.0.0.1",),
        pause: float = 0.0,
        many_hosts: bool = False,
        tls: str = "",
        odd_hosts: Mapping[str, Sequence[str]] | None = None,
        directives: str = "",
    ) -> None:
        """`tls` holds the directives for that. `odd_hosts` maps other directives to the addresses that obey them."""
        program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
        if program is None or (pause and not Path(_ECHO_MODULE).exists()):
            sys.exit("This needs nginx with its echo module. On Debian or Ubuntu: apt install nginx-light")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.origins = [f"http{'s' if tls else ''}://{address}:{self.port}" for address in addresses]
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "access.log")
        slow = f"location / {{ echo_sleep {pause}; echo_exec @file; }} location @file {{ }}" if pause else ""
        scratch = "".join(f"{kind}_temp_path .; " for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))

        def listen(each: Sequence[str]) -> str:
            return "".join(f"listen {address}:{self.port}{' ssl' if tls else ''};\n" for address in each)

        odd = "".join(
            f"server {{ {listen(each)} location / {{ {rule} }} }}" for rule, each in (odd_hosts or {}).items()
        )
        # Each address takes one too. When nginx runs short it closes idle connections, which costs new handshakes.
        connections = 4096 + len(addresses) + sum(map(len, (odd_hosts or {}).values()))
        Path(self._folder.name, "nginx.conf").write_text(f"""
            {f"load_module {_ECHO_MODULE};" if pause else ""}
            daemon off; master_process off; pid nginx.pid; error_log stderr crit;
            worker_rlimit_nofile {2 * connections}; events {{ worker_connections {connections}; }}
            http {{
                types {{ text/html html; text/css css; text/javascript js; image/svg+xml svg; image/png png; }}
                log_format hits '$msec $request_time $host $request_uri $status';
                access_log {self._log} hits; keepalive_requests 1000000; {scratch} {tls} {directives} {odd}
                server {{
                    {listen(addresses)}
                    root {root}; ssi {"on" if many_hosts else "off"}; {slow}
                }}
            }}""")
        self._process = subprocess.Popen([program, "-p", self._folder.name, "-c", "nginx.conf", "-e", "stderr"])
        while self._process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex((addresses[-1], self.port)) == 0:
                    return
            time.sleep(0.02)
        sys.exit("nginx did not start.")

    def take_hits(self) -> list[Hit]:
        """The requests since the last call."""
        lines = [line.split() for line in self._log.read_text().splitlines()]
        self._log.write_text("")
        return [
            Hit(float(at) - float(took), float(at), host, target, int(code)) for at, took, host, target, code in lines
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.wait()
        self._folder.cleanup()
