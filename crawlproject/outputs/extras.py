"""The optional parts of an install."""

from importlib.util import find_spec

from crawlproject.errors import CrawlError

_MODULES = {"embed": ("onnxruntime", "tokenizers", "huggingface_hub"), "mcp": ("mcp",), "parquet": ("pyarrow",)}


def require_extra(extra: str, purpose: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise CrawlError(f"{purpose} needs more packages. To install them:\n  pip install 'crawlproject[{extra}]'")
