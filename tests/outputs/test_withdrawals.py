"""What is withdrawn leaves every output, and an output that falls behind is a failure."""

import stat

from editors import profile_with

from fixtures.witness import Reply, page, text


def test_a_folder_loses_only_our_files_of_withdrawn_documents(product, site, tmp_path):
    site.tree(4)
    product.crawl(site.url())
    product.command("export", "--format", "markdown", "--output", tmp_path)
    (tmp_path / "notes-0123456789abcdef.md").write_text("My own notes")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.md")}
    site["/p/2"] = Reply(status=410)
    product.crawl(site.url(), refresh="true")
    product.command("export", "--format", "markdown", "--output", tmp_path)
    after = {path: path.read_bytes() for path in tmp_path.rglob("*.md")}
    assert after == {path: content for path, content in before.items() if not path.name.startswith("2-")}
    assert len(after) == 4


def test_a_warc_omits_what_is_excluded_or_forbidden(product, site, tmp_path):
    site.tree(4)
    product.crawl(site.url())
    site["/robots.txt"] = text("User-agent: *\nDisallow: /p/2")
    product.crawl(site.url(), exclude="/p/1", refresh="true")
    product.command("export", "--output", tmp_path / "out.warc")
    warc = (tmp_path / "out.warc").read_text()
    assert [f"URI: {site.url(f'/p/{n}')}" in warc for n in (1, 2, 3)] == [False, False, True]


def test_a_replaced_file_keeps_its_permissions(product, site, tmp_path):
    site["/"] = page()
    product.crawl(site.url())
    (tmp_path / "pages.jsonl").touch(0o600)
    product.command("export", "--output", tmp_path / "pages.jsonl")
    assert stat.S_IMODE((tmp_path / "pages.jsonl").stat().st_mode) == 0o600


def test_a_run_whose_output_fails_ends_with_status_1(product, site, tmp_path):
    site["/"] = page()
    product.start(site.url(), profile=profile_with(product, tmp_path, output="Full")).wait().refused(1, "no space")
    assert list(product.documents()) == [site.url()]
