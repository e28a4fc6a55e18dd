"""Item pipelines and outputs that tests name in profiles."""

import json
from pathlib import Path

from scrapy.exceptions import DropItem

NAME = "Ysolde Quarrendon"


class Redact:
    def process_item(self, page):
        page.text = page.text.replace(NAME, "[name]")
        return page


class DropConfidential:
    async def process_item(self, page):
        if "CONFIDENTIAL" in page.text:
            raise DropItem("confidential")
        return page


class Mirror:
    """A JSON file that stands for an index."""

    def __init__(self, path):
        self.name, self._path = path, Path(path)

    @classmethod
    def from_settings(cls, settings):
        return cls(settings["MIRROR"])

    def write(self, documents):
        self._edit({one.url: {name: getattr(one, name) for name in one.__dataclass_fields__} for one in documents})

    def delete(self, urls):
        self._edit({}, urls)

    def _edit(self, new, gone=()):
        held = json.loads(self._path.read_text()) if self._path.exists() else {}
        draft = self._path.with_suffix(".draft")
        draft.write_text(json.dumps({url: one for url, one in (held | new).items() if url not in gone}))
        draft.replace(self._path)


class Full:
    def write(self, documents):
        raise OSError("no space left")

    def delete(self, urls):
        raise OSError("no space left")


def profile_with(product, folder, pipeline=None, output=None, top=""):
    """Mirror writes to index.json in the folder."""
    product.env["PYTHONPATH"] = str(Path(__file__).parent)
    lines = [top, "[scrapy]", f'MIRROR = "{folder / "index.json"}"']
    lines += [f'ITEM_PIPELINES = {{ "editors.{pipeline}" = 500 }}'] if pipeline else []
    lines += [f'CRAWLPROJECT_OUTPUTS = ["editors.{output}"]'] if output else []
    folder.mkdir(exist_ok=True)
    (folder / "site.toml").write_text("\n".join(lines))
    return folder / "site.toml"
