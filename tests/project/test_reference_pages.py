"""The reference pages keep in step with the code."""

import pkgutil
import re

from product import PROJECT

from crawlproject import commands
from crawlproject.cmdline.flags import default_text
from crawlproject.config.profile import load_profile
from crawlproject.config.table import SPECS
from crawlproject.model import Document, SkipReason, Status, Via
from crawlproject.outputs.listings import records


def page(name):
    return (PROJECT / f"docs/reference/{name}.md").read_text()


def test_the_table_of_options_has_each_with_its_marks_and_default():
    rows = re.findall(r"^\| `(\w+)`([*†]*) \|(?: `(.*?)`)? \|", page("options"), re.M)
    assert rows == [(name, "*" * spec.once + "†" * spec.rule, default_text(name)) for name, spec in SPECS.items()]


def test_every_command_status_and_reason_has_a_row():
    names = [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]
    assert {*names, *Status, *SkipReason} - set(re.findall(r"^\| `([\w-]+)", page("commands"), re.M)) == set()


def test_every_field_of_a_record_is_named():
    columns = {column for name, each in vars(records).items() if name.endswith("_COLUMNS") for column in each}
    assert {*columns, *Via} - set(re.findall(r"`(\w+)`", page("commands") + page("quality"))) == set()
    assert set(Document.__dataclass_fields__) - set(re.findall(r"`(\w+)`", page("outputs"))) == set()


def test_every_link_between_pages_leads_somewhere():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for path in [*PROJECT.glob("*.md"), *(PROJECT / "docs").rglob("*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", path.read_text()):
            target = path.parent / file if file else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name}: {file}#{anchor}")
    assert broken == []


def test_the_example_profiles_load(tmp_path):
    examples = re.findall(r"```toml\n(.*?)```", page("profiles"), re.S)
    assert examples
    for example in examples:
        (tmp_path / "example.toml").write_text(example)
        assert load_profile(str(tmp_path / "example.toml")).values["hosts"]
