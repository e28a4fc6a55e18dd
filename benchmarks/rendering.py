"""What the browser finds in real apps from npm, and what `render=auto` costs on a site that does not need it."""

import argparse
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from benchmarks.rig.measure import Bench, Measure, median, table
from benchmarks.rig.nginx import Nginx
from crawlproject.render.chromium import find_chromium
from fixtures.witness import WELL_KNOWN, prose

DOCSIFY, SWAGGER = "docsify@5.0.0", "swagger-ui-dist@5.36.0"
MANUAL = Path("/usr/share/doc/python3.11/html")
CHAPTERS = ("README", "install", "usage", "guide/advanced", "faq")
OPERATIONS = (("get", "/pets"), ("post", "/pets"), ("get", "/pets/{id}"), ("delete", "/pets/{id}"))


def unpack(package: str, folder: Path) -> Path:
    folder.mkdir()
    subprocess.run(["npm", "pack", "--silent", package], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    with tarfile.open(next(folder.glob("*.tgz"))) as archive:
        for member in archive:
            if member.isfile() and ".." not in member.name and member.name.startswith("package/"):
                archive.extract(member, folder, set_attrs=False)
    return folder / "package"


def docsify(folder: Path) -> tuple[Path, list[str]]:
    """Gives the site's root, and the passages that a crawl should find."""
    root = unpack(DOCSIFY, folder)
    (root / "guide").mkdir()
    (root / "index.html").write_text(
        '<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="dist/themes/core.min.css"><div id="app">'
        '</div><script>$docsify = {name: "Manual", loadSidebar: true, subMaxLevel: 2,'
        ' alias: {"/.*/_sidebar.md": "/_sidebar.md"}}</script><script src="dist/docsify.min.js"></script>'
    )
    (root / "_sidebar.md").write_text("".join(f"- [{name}](/{name.replace('README', '')})\n" for name in CHAPTERS))
    for name in CHAPTERS:
        (root / f"{name}.md").write_text(f"# {name}\n\n{prose(name)}\n\n## More\n\n{prose(name + '2')}\n")
    return root, [prose(name) for name in CHAPTERS]


def swagger(folder: Path) -> tuple[Path, list[str]]:
    root, paths = unpack(SWAGGER, folder), {}
    for method, path in OPERATIONS:
        operation = {"tags": ["pets"], "summary": prose(method + path, 5), "responses": {"200": {"description": "OK"}}}
        paths.setdefault(path, {})[method] = operation
    about = {"title": "Pets", "version": "1", "description": prose("pets")}
    (root / "openapi.json").write_text(json.dumps({"openapi": "3.0.0", "info": about, "paths": paths}))
    starter = root / "swagger-initializer.js"
    starter.write_text(starter.read_text().replace("https://petstore.swagger.io/v2/swagger.json", "openapi.json"))
    return root, [prose("pets"), *(prose(method + path, 5) for method, path in OPERATIONS)]


def crawl(bench: Bench, server: Nginx, mode: str, *flags: object) -> tuple[Measure, list[dict]]:
    argv = bench.product(server.origins[0] + "/", "--delay", 0, *flags)
    argv[argv.index("--render") + 1] = mode
    measure = bench.measure(argv, server)
    lines = bench.command("export", "--crawl", argv[argv.index("--crawl") + 1], "--format", "jsonl").split("\n")
    return measure, [json.loads(line) for line in lines if line]


def apps(bench: Bench) -> None:
    rows, missing = [], []
    for package, build in ((DOCSIFY, docsify), (SWAGGER, swagger)):
        root, passages = build(bench.folder / build.__name__)
        with Nginx(root) as server:
            measure, documents = crawl(bench, server, "auto")
        shown = [document["text"] for document in documents if document["rendered"]]
        found = sum(any(passage in text for text in shown) for passage in passages)
        hits = [hit for hit in measure.hits if hit.target not in WELL_KNOWN]
        lost = [hit.target for hit in hits if hit.status == 404]
        missing += [f"{package}: 404 for {target}" for target in lost]
        counts = [len(shown), f"{found} of {len(passages)}", len(hits), len(lost), f"{measure.seconds:.1f}"]
        rows.append([package, *map(str, counts)])
    table("Apps, with `render=auto`", ["app", "rendered documents", "passages", "requests", "404s", "seconds"], rows)
    print(*missing, sep="\n")


def manual(bench: Bench, runs: int) -> None:
    rows = []
    with Nginx(MANUAL) as server:
        for mode in ("off", "auto"):
            results = [crawl(bench, server, mode, "--host-concurrency", 16) for _ in range(runs)]
            measure = median([measure for measure, _ in results])
            documents = next(documents for each, documents in results if each is measure)
            rendered = sum(document["rendered"] for document in documents)
            counts = [len(documents), f"{rendered} ({rendered / len(documents):.1%})", len(measure.hits)]
            rows.append([f"`{mode}`", *map(str, counts), f"{measure.seconds:.1f}", f"{measure.cpu:.1f}"])
    columns = ["`render`", "documents", "rendered", "requests", "seconds", "CPU seconds"]
    table(f"The Python 3.11 manual, median of {runs}", columns, rows)


def main() -> None:
    parser = argparse.ArgumentParser("bin/bench rendering", description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="How often to crawl the manual in each mode.")
    runs = parser.parse_args().runs
    print(subprocess.run([find_chromium(), "--version"], capture_output=True, text=True).stdout.strip())
    with Bench() as bench:
        if shutil.which("npm"):
            apps(bench)
        else:
            print("\nThe apps are left out, since they are fetched with npm.", file=sys.stderr)
        if not MANUAL.is_dir():
            print("\nThe Python manual is left out. On Debian 12: apt install python3.11-doc", file=sys.stderr)
        elif runs:
            manual(bench, runs)


if __name__ == "__main__":
    main()
