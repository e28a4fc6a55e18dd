import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def hidden():
    """Gives a JavaScript expression for a string that only running it reveals."""

    def hide(value):
        codes = ",".join(str(ord(letter) + 1) for letter in value)
        return f"[{codes}].map(c => String.fromCharCode(c - 1)).join('')"

    return hide


@pytest.fixture
def inject(hidden):
    """Gives a statement that adds a link to the page."""
    return lambda target: f"document.body.appendChild(document.createElement('a')).href = {hidden(target)};"


@pytest.fixture
def program_for_anyone():
    """Writes a shell script where the user `nobody` can run it, and gives its path."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "chromium")

        def write(source):
            program.write_text(f"#!/bin/sh\n{source}\n")
            program.chmod(0o755)
            return str(program)

        Path(folder).chmod(0o755)
        yield write
