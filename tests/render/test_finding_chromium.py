"""Which program is taken for Chromium."""

from crawlproject.render.chromium import VARIABLE, find_chromium


def test_a_broken_chromium_does_not_hide_one_that_works(tmp_path, monkeypatch):
    for name, body in {"chromium-browser": "echo 'Install the snap.'; exit 1", "google-chrome": "exit 0"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv(VARIABLE, raising=False)
    assert find_chromium() == str(tmp_path / "google-chrome")
