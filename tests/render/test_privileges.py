"""Chromium never runs as root, and without its sandbox it renders only the seeds' hosts."""

import psutil
import pytest

from crawlproject.render.chromium import find_chromium
from fixtures.witness import Reply, page

pytestmark = pytest.mark.slow
APP = "<script>document.write('<p>Written by a script on ' + location.hostname)</script>"


def test_chromium_does_not_run_as_root(product, site):
    users = set()

    def data(_):
        family = psutil.Process(job.pid).children(recursive=True)
        users.update(one.uids().effective for one in family if "chrom" in one.name())
        return Reply("{}", type="application/json")

    site["/"], site["/data"] = page(body="<script>fetch('/da' + 'ta'.repeat(1))</script>"), data
    job = product.start(site.url(), render="always", js="false")
    assert job.wait().code == 0
    assert users
    assert 0 not in users


def test_without_a_sandbox_a_strangers_page_is_not_rendered(product, site, foreign, program_for_anyone):
    product.env["CRAWLPROJECT_CHROMIUM"] = program_for_anyone(
        f'case "$*" in *--no-sandbox*) exec {find_chromium()} "$@";; esac\necho "No usable sandbox!" >&2; exit 1'
    )
    site["/"], foreign["/"] = page(foreign.url(), body=APP), page(body=APP)
    result = product.crawl(site.url(), render="always", scope="any", contact="a@b.test")
    assert "only the seeds' own hosts are rendered" in result.err
    rendered = {url: document["rendered"] for url, document in product.documents().items()}
    assert rendered == {site.url(): True, foreign.url(): False}
