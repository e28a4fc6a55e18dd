"""A model of a broad crawl: hosts with TLS, gzip and latency, of which a third refuse, hang, drip or answer 503."""

import argparse

from benchmarks.rig import sites
from benchmarks.rig.measure import Bench, table
from benchmarks.rig.nginx import Nginx, loopback_addresses, tls_and_gzip

LATENCY = 0.1
#: What nginx does for each kind of bad host. Nothing listens for one that refuses.
TROUBLES = {
    "refuses": None,
    "hangs": "echo_sleep 600;",
    "drips": "default_type text/html; gzip off; " + "echo x; echo_flush; echo_sleep 2; " * 100,
    "answers 503": "return 503;",
}


def main() -> None:
    parser = argparse.ArgumentParser("bin/bench web", description=__doc__)
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--pages", type=int, default=8, help="On each host.")
    args = parser.parse_args()
    addresses = loopback_addresses(args.hosts)
    bad = addresses[2::3]
    good = sorted(set(addresses) - set(bad))
    odd = {rule: bad[number :: len(TROUBLES)] for number, rule in enumerate(TROUBLES.values()) if rule}
    rows, rates = [], []
    with Bench() as bench:
        site = sites.generate(bench.folder / "site", args.pages)
        tls = tls_and_gzip(bench.folder, addresses)
        with Nginx(site, good, LATENCY, many_hosts=True, tls=tls, odd_hosts=odd) as server:
            for name, hosts in {"good ones alone": good, "with the bad ones": addresses}.items():
                seeds = bench.folder / "seeds.txt"
                seeds.write_text("".join(f"https://{host}:{server.port}/p/0.html\n" for host in hosts))
                result = bench.measure(bench.product(seeds, "--ca-file", bench.folder / "ca.pem"), server)
                pages = [hit for hit in result.hits if hit.is_page and hit.host not in bad]
                rates.append(len(pages) / (pages[-1].ended - result.started))
                asked = sum(hit.host in bad for hit in result.hits) / sum(map(len, odd.values()))
                after = result.started + result.seconds - pages[-1].ended
                cells = [f"{len(pages):,}", f"{rates[-1]:.0f}", f"{rates[-1] / rates[0]:.0%}", f"{asked:.1f}"]
                rows.append([f"{len(hosts):,}: {name}", *cells, f"{after:.0f} s", f"{result.megabytes:.0f}"])
    columns = ["hosts", "good pages", "good pages/s", "share", "requests to a bad host", "run ends after", "MB"]
    table("Default options. The rate runs from the command's start to the last good page", columns, rows)


if __name__ == "__main__":
    main()
