"""The commands, as a newcomer meets them."""

import json
import os
import pkgutil
import shlex
import subprocess

import pytest
from product import BIN, Product

from crawlproject import commands
from fixtures.witness import page

NAMES = [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]


def scrapy(product, *args, **where):
    result = product.spawn([BIN / "scrapy", *args], **where).wait()
    assert result.code == 0, result.said
    assert "Traceback" not in result.said, result.said
    return result.out


def test_every_command_is_listed_and_has_help(product):
    listed = {line.split()[0] for line in product.run("--help").out.splitlines() if line.startswith("  ")}
    assert listed == set(NAMES)
    for name in NAMES:
        result = product.run("help", name)
        assert (result.code, result.out.split()[:3]) == (0, ["usage:", "crawlproject", name]), result.said


@pytest.mark.parametrize("words", [["--help"], ["db", "status"]])
def test_output_that_nobody_reads_ends_a_command_quietly(product, words):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = subprocess.run([BIN / "crawlproject", *words], env=product.env, stdout=pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("stauts", 'Did you mean "status"?'),
        ("URL", "crawlproject run URL"),
        ("crawl URL", "crawlproject run URL"),
        ("crawl sight", 'Did you mean "site"?'),
        ("run URL --max_pages 3", 'Did you mean "--max-pages"?'),
        ("run URL -a detph=3", 'Did you mean "depth"?'),
        ("run URL -s CRAWL_DETPH=3", 'Did you mean "CRAWL_DEPTH"?'),
        ("run URL --depth deep", "whole number"),
        ("run URL --js maybe", "true or false"),
        ("run URL --scope any", "contact"),
        ("run URL --profile doc", 'Did you mean "docs"?'),
        ("run URL -s LOG_LEVEL=loud", "WARNING"),
        ("run URL -s CONCURRENT_ITEMS=many", "a number"),
        ("run URL --logfile absent/log", "no folder"),
        ("run URL --pidfile absent/pid", "cannot be written"),
        ("run URL -o file/pages.jsonl", "no folder"),
        ("run URL -o pages.doc", "jsonl"),
        ("run URL --since 7d", '"--since". --help lists them'),
        ("run URL --depth 1 --depth 2", "--depth: it is given twice"),
        ("run URL --js --js false", "--js: it is given twice"),
        ("run URL -a depth=1 -a depth=2", '"depth" is given twice'),
        ("run URL --depth 1 -a depth=2", '"depth" is given twice'),
        ("status --crawl one --crawl another", "--crawl: it is given twice"),
        ("urls -o urls.xlsx --format csv", "cannot be written as .xlsx"),
        ("why URL -o why.html", '".html" is not known'),
        ("db backup", "Name the file"),
        ("db restore absent.backup", "absent.backup cannot be read"),
        ("inject", "Give seeds"),
        ("why", "takes URL"),
        ("status extra", "no argument"),
        ("status --crawl absent", 'no crawl "absent"'),
        ("urls --status lost", "gone"),
        ("urls --host '*'", "--host"),
        ("drop one --crawl another", "Name one"),
        ("db start", "uri|status|stop"),
    ],
)
def test_a_wrong_command_is_refused_before_any_request(product, site, tmp_path, line, cause):
    (tmp_path / "file").touch()
    product.run(*shlex.split(line.replace("URL", site.url())), cwd=tmp_path).refused(2, cause)
    assert site.hits == []


def test_scrapys_own_commands_still_work(product, site, checkout):
    site["/"] = page("/a")
    assert "genspider" in scrapy(product)
    assert scrapy(product, "settings", "--get", "BOT_NAME") == "crawlproject\n"
    for _ in range(2):
        assert "<title>Page</title>" in scrapy(product, "fetch", site.url())
    assert scrapy(product, "shell", site.url(), "-c", "response.css('a::text').get()") == "link 0\n"
    assert site.pages() == ["/"] * 3
    assert "default" not in product.run("crawls").out

    product.forked = False  # so that it imports the copy
    product.env["PYTHONPATH"] = str(checkout)
    scrapy(product, "genspider", "shop", "example.com", cwd=checkout)
    assert (checkout / "crawlproject/spiders/shop.py").exists()
    assert {"shop", "site"} <= set(scrapy(product, "list", cwd=checkout).split())


def test_the_profile_flag_never_overwrites_the_file_as_scrapys_would(product, site, tmp_path):
    site.leaves("/")
    (profile := tmp_path / "site.toml").write_text(content := f'seeds = "{site.url()}"\ndelay = 0\nrender = "off"')
    scrapy(product, "crawl", "site", "--profile", profile, "--crawl", product.name)
    assert (site.pages(), profile.read_text()) == (["/"], content)


def test_a_list_given_twice_means_both(product, site):
    site["/"] = page(*site.leaves("/a", "/b", "/c"))
    product.crawl(site.url(), exclude="/a", flags=["-a", "exclude=/b"])
    assert site.pages() == ["/", "/c"]


@pytest.fixture
def alone(tmp_path_factory):
    """A product whose store holds nothing else."""
    product = Product(tmp_path_factory.mktemp("home"))
    yield product
    product.run("db", "stop")


def test_a_crawl_from_its_first_command_to_its_last(alone, site, tmp_path):
    def out(*args):
        result = alone.run(*args)
        assert result.code == 0, result.said
        return result.out

    def rows(*args):
        return [json.loads(line) for line in out(*args, "--format", "jsonl").splitlines()]

    site["/"] = page("/dead", "/print/a", *site.leaves("/a"))
    assert out("db", "status").endswith("stopped\n")
    alone.run("status").refused(2, "no crawl yet")
    assert out("db", "uri").startswith("mongodb://")
    out("inject", site.url())
    segment = out("generate", "--top-n", "1").strip()
    assert site.hits == []
    out("run", "--segment", segment, "--delay", "0", "--render", "off", "--exclude", "/print/")
    out("run")

    (status,) = rows("status")
    assert (status["crawl"], status["running"], status["skipped"]) == ("127.0.0.1", False, {"exclude": 1})
    assert out("status").split()[3:] == ["fetched", "-", "2", "gone", "-", "1", "skipped", "exclude", "1"]
    assert [(row["segment"] == segment, row["fetched"]) for row in rows("segments")] == [(True, 1), (False, 2)]
    assert [row["url"] for row in rows("urls", "--status", "gone", "--host", site.origin)] == [site.url("/dead")]
    assert [row["url"] for row in rows("urls", "--segment", segment)] == [site.url()]
    out("urls", "--output", tmp_path / "urls.csv")
    assert (tmp_path / "urls.csv").read_text().startswith("url,status,")
    alone.run("generate").refused(1, "Nothing is due")

    out("inject", site.url(), "--crawl", "second")
    assert [(row["crawl"], row["urls"]) for row in rows("crawls")] == [("127.0.0.1", 4), ("second", 1)]
    alone.run("drop").refused(2, "--crawl")
    out("drop", "127.0.0.1")
    assert [row["crawl"] for row in rows("crawls")] == ["second"]
    out("db", "stop")
    assert out("db", "status").endswith("stopped\n")
