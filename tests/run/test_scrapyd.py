"""A real Scrapyd, in an environment where the deployed egg is the only crawlproject."""

import json
import socket
import sys
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
from product import Product, eventually

from fixtures.witness import page

pytestmark = pytest.mark.slow


class Scrapyd:
    def __init__(self, product, python, folder, spider="site"):
        self.spider = spider
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url, self.folder = f"http://127.0.0.1:{port}/", folder
        folder.mkdir()
        (folder / "scrapyd.conf").write_text(
            f"[scrapyd]\nbind_address = 127.0.0.1\nhttp_port = {port}\npoll_interval = 0.1\nitems_dir = items\n"
        )
        self.job = product.spawn([python, "-m", "scrapyd", "--pidfile="], folder)
        eventually(self._is_up)

    def _is_up(self):
        assert self.job.code is None, self.job.wait().said
        try:
            return self.ask("daemonstatus.json")
        except OSError:
            return None

    def ask(self, path, **form):
        body = urlencode({"project": "crawlproject", **form}).encode() if form else None
        with build_opener(ProxyHandler({})).open(self.url + path, body) as response:
            answer = json.load(response)
        assert answer["status"] == "ok", answer
        return answer

    def schedule(self, **options):
        return self.ask("schedule.json", spider=self.spider, **options)["jobid"]

    def pid(self, job):
        return next(each["pid"] for each in self.ask("listjobs.json")["running"] if each["id"] == job)

    def log(self, job):
        """Once the job has ended."""
        eventually(lambda: self.ask(f"status.json?job={job}")["currstate"] == "finished", 120)
        return (self.folder / f"logs/crawlproject/{self.spider}/{job}.log").read_text()

    def items(self, job):
        lines = (self.folder / f"items/crawlproject/{self.spider}/{job}.jl").read_text().splitlines()
        return [json.loads(line)["url"] for line in lines]


@pytest.fixture
def product(tmp_path_factory):
    """Its store is its own, so that the egg has to start it."""
    product = Product(tmp_path_factory.mktemp("home"))
    yield product
    product.close()
    product.run("db", "stop")


def test_deploy_schedule_cancel_and_resume(product, site, foreign, checkout, bare_python, tmp_path):
    targets = site.tree(40, pause=0.05)
    foreign["/"] = page(*foreign.leaves("/kept", "/filtered"))
    (checkout / "settings/team-seeds.txt").write_text(f"{site.url()}\n{foreign.url()}\n")
    (checkout / "settings/team-filter.txt").write_text("-filtered\n+.\n")
    (checkout / "settings/team.toml").write_text(
        'seeds = ["team-seeds.txt"]\nurlfilter = "team-filter.txt"\ndelay = 0.1\n'
        '[hosts."127.0.0.1"]\nheaders = { X-Key = "${TEAM_KEY}" }\n'
    )
    product.name, product.env["TEAM_KEY"] = "team", "opensesame"
    scrapyd = Scrapyd(product, bare_python, tmp_path / "scrapyd")
    config = checkout / "scrapy.cfg"
    config.write_text(config.read_text().replace("http://localhost:6800/", scrapyd.url))
    deployed = product.spawn([sys.executable, "-m", "scrapyd_client.deploy"], checkout).wait()
    assert '"spiders": 1' in deployed.out, deployed.said

    refused = scrapyd.log(scrapyd.schedule(profile="team", exlude="/print/"))
    assert 'Did you mean "exclude"?' in refused
    assert "Traceback" not in refused
    assert site.hits == []

    first = scrapyd.schedule(profile="team", render="off")
    site.wait_for(6)
    scrapyd.ask("cancel.json", job=first)
    assert "Stopped after" in scrapyd.log(first)
    assert 0 < len(site.pages()) < len(targets)

    seen, second = len(site.hits), scrapyd.schedule(crawl="team", workers=2)
    site.wait_for(seen + 1)
    eventually(lambda: [c for c in psutil.Process(scrapyd.pid(second)).children() if "crawl" in c.cmdline()])
    log = scrapyd.log(second)
    assert "Finished after" in log
    assert "Traceback" not in log
    assert "opensesame" not in log
    assert sorted(site.pages()) == sorted(targets)
    assert foreign.pages() == ["/", "/kept"]
    assert {hit.headers["X-Key"] for hit in site.hits} == {"opensesame"}
    assert sorted(scrapyd.items(first) + scrapyd.items(second)) == sorted(product.documents())


def test_a_project_with_only_the_add_on_is_cancelled_and_resumed(product, site, tmp_path):
    targets = site.tree(30, pause=0.1)
    scrapyd = Scrapyd(product, sys.executable, tmp_path / "scrapyd", spider="shop")
    (package := tmp_path / "project/shop").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "settings.py").write_text('SPIDER_MODULES = ["shop.spider"]\nADDONS = {"crawlproject.Addon": 0}\n')
    (package / "spider.py").write_text(
        "import scrapy\n"
        "class Shop(scrapy.Spider):\n"
        f"    name, start_urls = 'shop', [{site.url()!r}]\n"
        "    def parse(self, response):\n"
        "        yield {'url': response.url}\n"
        "        yield from response.follow_all(css='a')\n"
    )
    (package.parent / "scrapy.cfg").write_text(
        f"[settings]\ndefault = shop.settings\n[deploy]\nurl = {scrapyd.url}\nproject = crawlproject\n"
    )
    deployed = product.spawn([sys.executable, "-m", "scrapyd_client.deploy"], package.parent).wait()
    assert '"spiders": 1' in deployed.out, deployed.said

    first = scrapyd.schedule(setting="CRAWL_DELAY=0")
    site.wait_for(5)
    scrapyd.ask("cancel.json", job=first)
    assert "pass is unfinished" in scrapyd.log(first)
    second = scrapyd.schedule(delay=0)
    assert "Finished after" in scrapyd.log(second)
    assert sorted(site.pages()) == sorted(targets)
    assert sorted(scrapyd.items(first) + scrapyd.items(second)) == sorted(map(site.url, targets))
