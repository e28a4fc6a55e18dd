"""Counts the junk requests that real libraries' scripts cause, and times their analysis.

    bin/bench literals [--packages FOLDER]

Each library is fetched with `npm pack`, served on loopback under a page of its own, and crawled with render=off.
A few endpoints are appended to its script, to show that real ones are still found after that much code.
"""

import argparse
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from crawlproject.extract.js.literals import LiteralFinder
from crawlproject.model import Script
from fixtures.witness import WELL_KNOWN, Reply, Site, page

# The rules were written with these in view.
TUNED = {
    "docsify@5.0.0": "dist/docsify.min.js",
    "swagger-ui-dist@5.36.0": "swagger-ui-bundle.js",
    "redoc@2.5.4": "bundles/redoc.standalone.js",
    "jquery@4.1.0": "dist/jquery.js",
    "react-dom@18.3.1": "umd/react-dom.development.js",
    "vue@3.5.48": "dist/vue.global.js",
    "angular@1.8.3": "angular.js",
    "lodash@4.18.1": "lodash.js",
    "moment@2.31.0": "min/moment-with-locales.min.js",
    "@highlightjs/cdn-assets@11.13.0": "highlight.min.js",
    "mermaid@13.0.0": "dist/mermaid.min.js",
    "axios@1.23.0": "dist/axios.js",
    "d3@7.9.2": "dist/d3.min.js",
    "pdfjs-dist@3.11.174": "build/pdf.worker.min.js",
    "socket.io-client@4.8.4": "dist/socket.io.min.js",
    "tinymce@8.11.1": "tinymce.min.js",
    "leaflet@1.9.4": "dist/leaflet.js",
    "quill@2.0.3": "dist/quill.js",
}
# No rule was changed for these.
OTHERS = {
    "plotly.js-dist-min@4.3.1": "plotly.min.js",
    "echarts@6.1.0": "dist/echarts.min.js",
    "mapbox-gl@1.13.3": "dist/mapbox-gl.js",
    "reveal.js@6.0.2": "dist/reveal.js",
    "alpinejs@3.17.6": "dist/cdn.min.js",
    "jspdf@4.2.1": "dist/jspdf.umd.min.js",
    "rapidoc@12.3.0": "dist/rapidoc-min.js",
}
MANUAL = Path("/usr/share/doc/python3.11/html")  # Debian's python3.11-doc

APP = """
;(function () {
  var base = "/planted", order = base + "/order", menu = {help: "/planted/help"};
  function send(url) { return fetch(url, {method: "POST"}) }
  fetch(base + "/users"); request.open("GET", "/planted/feed.json"); send(order); fetch(`${base}/users/${id}`);
})();
"""
ENDPOINTS = ["/planted/users", "/planted/feed.json", "/planted/help"]


def unpack(package, folder):
    target = folder / package.removeprefix("@").replace("/", "-").replace("@", "-")
    if not target.exists():
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            subprocess.run(["npm", "pack", "--silent", package], cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
                archive.extractall(scratch, filter="data")
            (Path(scratch) / "package").rename(target)
    return target


def crawl(files, environment):
    """The planted endpoints that were requested, and the requests that ended in 404."""
    site = Site("127.0.0.1")
    site["/app/"] = page(head="".join(f'<script src="/lib/{file.name}"></script>' for file in files))
    for file in files:
        site[f"/lib/{file.name}"] = Reply(file.read_bytes() + APP.encode(), type="text/javascript")
    site.leaves(*ENDPOINTS)
    command = [Path(sys.executable).with_name("crawlproject"), "run", site.url("/app/"), "--delay=0", "--render=off"]
    subprocess.run([*command, f"--crawl=c{time.time_ns()}"], env=environment, check=True, capture_output=True)
    site.close()
    return len(site.seen() & set(ENDPOINTS)), sorted(site.seen() - site.routes.keys() - WELL_KNOWN)


def cpu_seconds(files):
    """The best of three."""
    scripts = [Script(file.read_text(errors="replace"), "http://a.test/a.js", "http://a.test/") for file in files]
    times = []
    for _ in range(3):
        start = time.process_time()
        LiteralFinder().find(scripts)
        times.append(time.process_time() - start)
    return min(times)


def report(title, libraries, environment):
    print(f"\n{title:<34}{'MB':>6}{'CPU s':>7}{'found':>7}{'404s':>6}")
    rows = []
    for name, files in libraries.items():
        found, junk = crawl(files, environment)
        size = sum(file.stat().st_size for file in files) / 1e6
        rows.append((size, cpu_seconds(files), found, len(junk)))
        print("{:<34}{:6.2f}{:7.2f}{:7}{:6}".format(name, *rows[-1]), *junk, flush=True)
    print("{:<34}{:6.2f}{:7.2f}{:7}{:6}".format("all", *map(sum, zip(*rows, strict=True))), end=" ")
    print(f"({len(ENDPOINTS) * len(rows)} were planted)")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--packages", type=Path, metavar="FOLDER", help="Keep the packages here for the next time.")
    kept = parser.parse_args().packages
    with tempfile.TemporaryDirectory(prefix="literals") as home:
        (folder := kept or Path(home)).mkdir(parents=True, exist_ok=True)
        tuned, others = ({name: [unpack(name, folder) / file] for name, file in of.items()} for of in (TUNED, OTHERS))
        if MANUAL.is_dir():
            tuned["the Python manual"] = [MANUAL / "searchindex.js", *filter(Path.exists, MANUAL.glob("_static/*.js"))]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("CRAWLPROJECT_")}
        environment["CRAWLPROJECT_HOME"] = home
        try:
            report("Used to write the rules", tuned, environment)
            report("Others", others, environment)
        finally:
            stop = [Path(sys.executable).with_name("crawlproject"), "db", "stop"]
            subprocess.run(stop, env=environment, capture_output=True)


if __name__ == "__main__":
    main()
