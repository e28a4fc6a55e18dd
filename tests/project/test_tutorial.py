"""Runs the commands of docs/tutorial.md as they are written, but for the port and the installing."""

import re
import subprocess

import pytest
from product import BIN, PROJECT

TEXT = (PROJECT / "docs/tutorial.md").read_text()


@pytest.mark.slow
def test_the_tutorial_does_what_it_says(product, tmp_path):
    serving, *blocks = re.findall(r"```sh\n(.*?)```", TEXT, re.S)
    serving = serving.replace("python3 -m fixtures", "exec python3 -m fixtures --port 0")
    env = {**product.env, "PATH": f"{BIN}:{product.env['PATH']}", "PYTHONPATH": str(PROJECT)}
    said = {}
    with subprocess.Popen(["sh", "-ec", serving], cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            seed = server.stdout.readline().split()[1]
            for line in "".join(blocks).replace(". .venv/bin/activate\n", "").splitlines():
                command = line.replace("bin/crawl", "crawlproject run").replace("http://127.0.0.1:8000/", seed)
                result = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)
                assert result.returncode == 0, result.stderr
                said.setdefault(command.split()[1], result.stdout + result.stderr)
        finally:
            server.terminate()
    assert re.search("1 gone.*1 retry|1 retry.*1 gone", said["run"], re.S)
    assert "404" in said["why"]
    assert "20 pounds" in said["show"]
    assert re.search(r"```diff\n(.*?)```", TEXT, re.S)[1] in said["changes"]
    assert re.findall("new|changed", said["history"]) == ["new", "changed"]
    assert re.search(r"http://\S+", said["search"])[0] == f"{seed}about"
    assert "25 pounds" in said["search"]
    assert list(tmp_path.iterdir()) == []
