"""Peak memory while hosts send every costly kind of page at once, so that all the budgets are full together."""

import argparse
import json
import random
from collections.abc import Callable
from itertools import cycle

from benchmarks.rig.measure import Bench, table
from benchmarks.rig.nginx import Nginx, loopback_addresses, tls_and_gzip

VERSIONS = 3  # of each kind


def prose(seed: int, paragraphs: int, ending: str = "") -> str:
    chance = random.Random(seed)
    words = [f"{chance.getrandbits(24):x}" for _ in range(5000)]
    return "".join(f"<p>{' '.join(chance.choices(words, k=100))}{ending}</p>" for _ in range(paragraphs))


def links(seed: int, count: int) -> str:
    return "".join(f"<a href=//o.invalid/{seed}/{number}>a</a>" for number in range(count))


def script(seed: int) -> str:
    """Its syntax tree fills the largest parsing process."""
    return f"<script>fetch('/api/{seed}');{''.join(f'a{n}=b.c[{n}]+d;' for n in range(200_000))}</script>"


def json_ld(seed: int) -> str:
    things = [{"@type": "Thing", "n": seed + number, "a": {}} for number in range(12_000)]
    return f'<script type="application/ld+json">{json.dumps(things)}</script>'


KINDS: dict[str, Callable[[int], str]] = {
    "comment": lambda seed: f"<!--{'x' * 20_000_000}--><p>{seed}",
    "long-text": lambda seed: prose(seed, 12_000, " 😀"),  # Python then takes four bytes for each character
    "text": lambda seed: prose(seed, 650),
    "many-links": lambda seed: links(seed, 25_000),
    "links": lambda seed: links(seed, 1300),
    "script": script,
    "json-ld": json_ld,
}


def main() -> None:
    parser = argparse.ArgumentParser("bin/bench memory", description=__doc__)
    parser.add_argument("--hosts", type=int, default=490, help="Each sends one page, and the kinds take turns.")
    addresses = loopback_addresses(parser.parse_args().hosts)
    rows = []
    with Bench() as bench:
        (site := bench.folder / "site").mkdir()
        pages = {f"{kind}-{seed}.html": KINDS[kind](seed) for seed in range(VERSIONS) for kind in KINDS}
        for name, markup in pages.items():
            (site / name).write_text(f"<title>{name}</title>{markup}", "utf-8")
        for how, tls in {"plain": "", "TLS, gzip and chunks": tls_and_gzip(bench.folder, addresses)}.items():
            with Nginx(site, addresses, tls=tls) as server:
                seeds = bench.folder / "seeds.txt"
                seeds.write_text("".join(f"{origin}/{name}\n" for origin, name in zip(server.origins, cycle(pages))))
                options = ["--depth", 0, "--delay", 0, "--ca-file", bench.folder / "ca.pem"]
                result = bench.measure(bench.product(seeds, *options), server)
            rows.append([how, f"{result.pages:,}", f"{result.seconds:.0f}", f"{result.megabytes:.0f}"])
    table(f"{len(addresses):,} hosts", ["sent as", "pages", "seconds", "MB"], rows)


if __name__ == "__main__":
    main()
