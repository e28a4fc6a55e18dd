"""What cron, log collectors and shells need of the commands."""

import json
import subprocess
import sys

import pytest
from product import BIN

from fixtures.witness import Reply


def run(product, site, *flags):
    return product.run("run", site.url(), "--delay", 0, "--render", "off", "--crawl", product.name, *flags)


def test_a_json_log_holds_scrapys_records_and_ends_with_the_summary(product, site):
    site.tree(3)
    lines = [json.loads(line) for line in run(product, site, "--log-format", "json", "-L", "INFO").err.splitlines()]
    assert all(line.keys() >= {"time", "level", "message"} for line in lines)
    assert "scrapy.core.engine" in {line.get("logger") for line in lines}
    wanted = {"event": "summary", "documents": 3, "requested": {"fetched": 3}, "exit_status": 0}
    assert lines[-1].items() >= wanted.items()


def test_failures_are_json_too(product, site):
    site["/"] = Reply(status=404)
    *_, error, summary = map(json.loads, run(product, site, "--log-format", "json").err.splitlines())
    assert (error["level"], "answered HTTP 404" in error["message"]) == ("error", True)
    assert (summary["event"], summary["documents"], summary["exit_status"]) == ("summary", 0, 1)
    assert json.loads(product.run("urls", "--status", "lost", "--log-format", "json").err)["level"] == "error"


def test_a_quiet_run_says_only_what_is_wrong(product, site):
    site.tree(2)
    assert run(product, site, "--quiet").said == ""
    assert run(product, site, "--quiet").said == ""  # with nothing due
    assert [bool(segment["finished"]) for segment in product.rows("segments")] == [True, True]
    site["/"] = Reply("<p>Nothing here", headers={"X-Robots-Tag": "noindex"})
    product.name += "-hidden"
    assert run(product, site, "--quiet").said.startswith("1 page gave no document because of noindex")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_one_line(product, site):
    site.tree(2)
    product.crawl(site.url())
    for words in (["export"], ["urls"], ["db", "uri"], ["db", "backup", "-"]):
        with open("/dev/full", "wb") as full:
            command = [BIN / "crawlproject", *words, "--crawl", product.name]
            done = subprocess.run(command, env=product.env, stdout=full, stderr=subprocess.PIPE, text=True)
        assert (done.returncode, done.stderr) == (1, "The output cannot be written: No space left on device.\n")


def test_status_and_why_import_neither_scrapy_nor_the_extractors(product, site):
    site.tree(1)
    product.crawl(site.url())
    product.forked, product.env["PYTHONPROFILEIMPORTTIME"] = False, "1"
    for words in (["status"], ["why", site.url()]):
        result = product.run(*words, "--crawl", product.name)
        imported = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
        assert (result.code, imported & {"pymongo", "scrapy", "requests", "numpy", "crawlproject.extract.parser"}) == (
            0,
            {"pymongo"},
        )


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("stat", "status"), ("urls --seg", "--segment"), ("urls --status go", "gone"), ("db ba", "backup")],
)
def test_bash_completes_commands_flags_and_values(product, typed, offered):
    script = f"""
        eval "$(crawlproject completion bash)"
        COMP_LINE='crawlproject {typed}'; COMP_POINT=${{#COMP_LINE}}
        _python_argcomplete crawlproject; echo "${{COMPREPLY[@]}}"
    """
    product.env["PATH"] = f"{BIN}:{product.env['PATH']}"
    assert product.spawn(["bash", "-c", script]).wait().out.split() == [offered]
