"""The generated site: pages of 30 KB with 60 links each, the same on every machine."""

import random
from itertools import accumulate
from pathlib import Path

PAGE_BYTES = 30_000
LINKS = 60


def generate(folder: Path, pages: int = 5000) -> Path:
    """Page n links to page n + 1, so that all can be reached, and to 59 others at random."""
    choose = random.Random(1)
    words = ["".join(choose.choices("etaoinshrdlcumwfgypb", k=choose.randint(2, 10))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))  # Zipf's law, as in real text

    def prose(length: int) -> str:
        return " ".join(choose.choices(words, cum_weights=weights, k=length))

    (folder / "p").mkdir(parents=True)
    for number in range(pages):
        targets = [(number + 1) % pages, *choose.sample(range(pages), min(LINKS - 1, pages))]
        links = [f'<a href="/p/{target}.html">{prose(3)}</a>' for target in targets]
        menu = "".join(f"<li>{link}</li>" for link in links[:20])
        head = f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{prose(5)}</title></head><body>'
        # nginx fills this in where hosts share the site, so that each has text of its own.
        name = '<!--# echo var="host" -->'
        parts = [head, f"<nav><ul>{menu}</ul></nav><main><h1>{prose(5)} {name}</h1>\n"]
        parts += [f"<p>{prose(40)} {link} {prose(20)}</p>\n" for link in links[20:]]
        size = sum(map(len, parts))
        while size < PAGE_BYTES:
            parts.append(f"<p>{prose(60)}</p>\n")
            size += len(parts[-1])
        (folder / "p" / f"{number}.html").write_text("".join(parts) + "</main></body></html>")
    return folder
