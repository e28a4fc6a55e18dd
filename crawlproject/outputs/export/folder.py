"""A folder of Markdown files, one for each document."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from xxhash import xxh3_64_hexdigest

from crawlproject import limits
from crawlproject.errors import CrawlError
from crawlproject.model import Document
from crawlproject.outputs.files import output_file
from crawlproject.policy.urls import authority_of, key_of, normalize, path_of
from crawlproject.store.crawls import Crawl

_FRONT_MATTER = ("url", "title", "headline", "description", "author", "published", "modified", "lang", "canonical",
                 "fetched_at", "fields", "metadata")  # fmt: skip
_UNSAFE = re.compile(r"[\W_]+")
_DEVICE = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d").fullmatch  # on Windows
_OURS = re.compile(r".*-[0-9a-f]{16}\.md").fullmatch
_FETCHED_AT = re.compile(rb"^fetched_at: .*\n", re.M).sub
_FIRST_FIELD = re.compile(rb'---\r?\nurl: "([!-~]+)"\r?\n').match
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_NAME_BYTES, _FOLDERS = 32, 3  # so that the whole stays under Windows' 260 characters


def path_for(url: str) -> PurePosixPath:
    """The same in every export. A hash tells apart the URLs that file systems would not."""
    *folders, name = path_of(url)[1:].split("/")
    names = [_safe(part) for part in [*folders[:_FOLDERS], name] if part]
    stem = names.pop() if name else "index"
    host = ".".join(map(_safe, authority_of(url).split(".")))[-2 * _NAME_BYTES :].lstrip(".")
    return PurePosixPath(host, *names, f"{stem}-{xxh3_64_hexdigest(url.encode())}.md")


def _safe(part: str) -> str:
    name = _UNSAFE.sub("-", unquote(part).lower()).encode()[:_NAME_BYTES].decode(errors="ignore").strip("-")
    return f"{name}_" if not name or _DEVICE(name) else name


def write_folder(folder: Path, crawl: Crawl, documents: Iterable[Document]) -> None:
    """Write the files that differ, and delete those of the crawl's withdrawn documents. Any other file stays."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        earlier = {path for path in folder.rglob("*.md") if _OURS(path.name)}
        for document in documents:
            path, content = folder / path_for(document.url), _page(document).encode(errors="replace")
            if path not in earlier or _FETCHED_AT(b"", path.read_bytes(), 1) != _FETCHED_AT(b"", content, 1):
                path.parent.mkdir(parents=True, exist_ok=True)
                with output_file(str(path), is_synced=False) as file:
                    file.write(content)
            earlier.discard(path)
        _delete_withdrawn(folder, crawl, earlier)
    except OSError as error:
        raise CrawlError(f"{error.filename or folder} cannot be written: {error.strerror}.") from None


def _delete_withdrawn(folder: Path, crawl: Crawl, paths: Iterable[Path]) -> None:
    """A file is known for ours by its name, which must follow from the URL in its front matter."""
    urls = {path: _url_in(path) for path in paths}
    ours = {key_of(url): path for path, url in urls.items() if url and path == folder / path_for(url)}
    for row in crawl.urls.get_many(ours):
        if not row.document and row.revised is not None:
            ours[row.key].unlink()
            with suppress(OSError):  # the first folder that is not empty ends it
                for parent in ours[row.key].relative_to(folder).parents[:-1]:
                    (folder / parent).rmdir()


def _url_in(path: Path) -> str | None:
    with path.open("rb") as file:
        found = _FIRST_FIELD(file.read(2 * limits.URL_LENGTH))
    return normalize(found[1].decode().replace("\\\\", "\\")) if found else None


def _page(document: Document) -> str:
    """JSON values are valid YAML, and no text of a site's can end the front matter."""
    values = ((name, getattr(document, name)) for name in _FRONT_MATTER)
    lines = "".join(f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in values if value)
    front = _NOT_YAML.sub(lambda odd: f"\\u{ord(odd[0]):04x}", lines)
    return f"---\n{front}---\n\n{document.markdown.rstrip()}\n"
