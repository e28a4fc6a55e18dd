"""Starts Chromium as `nobody` when the crawl runs as root."""

from __future__ import annotations

import os
import pwd
import shlex
import sys
from functools import cache

from platformdirs import user_cache_path
from xxhash import xxh3_64_hexdigest

_NOBODY = 65534
# Playwright makes the profile's folder as root, and takes no user to start a browser as.
_LAUNCHER = """
import os, sys
user, group, *command = sys.argv[1:]
for argument in command:
    if argument.startswith("--user-data-dir="):
        os.environ["HOME"] = folder = argument.partition("=")[2]
        os.chown(folder, int(user), int(group))
for name in [name for name in os.environ if name.startswith("XDG_") or name == "TMPDIR"]:
    del os.environ[name]
os.chdir("/")
os.setgroups([])
os.setgid(int(group))
os.setuid(int(user))
try:
    os.execv(command[0], command)
except OSError:
    sys.exit("the user nobody may not run it, and it never runs as root. Install it outside root's home folder")
"""


@cache
def unprivileged(program: str) -> str:
    """A program that runs this one, and not as root."""
    if os.geteuid() != 0:
        return program
    user, group = next((entry[2:4] for entry in pwd.getpwall() if entry.pw_name == "nobody"), (_NOBODY, _NOBODY))
    folder = user_cache_path("crawlproject", ensure_exists=True)
    command = shlex.join([sys.executable, "-I", "-S", "-c", _LAUNCHER, str(user), str(group), program])
    script = folder / f"chromium-{xxh3_64_hexdigest(command.encode())}"
    if not script.exists():
        draft = script.with_suffix(f".{os.getpid()}")
        draft.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        draft.chmod(0o700)
        draft.replace(script)
    return str(script)
