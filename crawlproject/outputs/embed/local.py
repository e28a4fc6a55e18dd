"""An embedding model in ONNX format, from Hugging Face or a folder, in the layout of sentence-transformers."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Encoding, Tokenizer

from crawlproject.errors import CrawlError
from crawlproject.outputs.embed.model import joined, unit
from crawlproject.store.vectors import Vector
from crawlproject.terminal import say

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_POOLING, _LIMITS, _PROMPTS = "1_Pooling/config.json", "sentence_bert_config.json", "config_sentence_transformers.json"
_FILES = [*_GRAPHS, *(f"{graph}_data" for graph in _GRAPHS), _TOKENIZER, _POOLING, _LIMITS, _PROMPTS]
_USUAL_TOKENS, _MOST_TOKENS = 256, 512
_CURE = f"A model needs {_TOKENIZER} and {' or '.join(_GRAPHS)}, as Xenova/all-MiniLM-L6-v2 has."


class LocalModel:
    def __init__(self, name: str) -> None:
        self._name = name
        folder = Path(name) if os.path.isabs(name) else _downloaded(name)
        graph = _graph_in(folder)
        if graph is None:
            raise CrawlError(f"{name} is not an embedding model in ONNX format. {_CURE}")
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
            self._session = _session(graph)
            self._pooling, limits, prompts = (_settings(folder / file) for file in (_POOLING, _LIMITS, _PROMPTS))
        except Exception as error:  # neither library has a class for its errors
            raise CrawlError(f"The model {name} cannot be loaded: {error}") from None
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._most_tokens = min(limits.get("max_seq_length") or _USUAL_TOKENS, _MOST_TOKENS)
        self._prompts: dict[str, str] = prompts.get("prompts") or {}

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        prompt = self._prompts.get("document") or self._prompts.get("passage") or ""
        return [self._vector(prompt, text) for text in texts]  # on a CPU, padding costs more than batches gain

    def embed_query(self, text: str) -> Vector:
        return self._vector(self._prompts.get("query") or "", text)

    def _vector(self, prompt: str, text: str) -> Vector:
        """A text that is too long for the model is read in equal parts."""
        lead, whole = (self._tokenizer.encode(each, add_special_tokens=False) for each in (prompt, text))
        room = self._most_tokens - len(lead) - self._tokenizer.num_special_tokens_to_add(False)
        if len(whole) > room:
            whole.truncate(math.ceil(len(whole) / math.ceil(len(whole) / room)))
        parts = [whole, *whole.overflowing]
        inputs = [self._tokenizer.post_process(Encoding.merge([lead, part])).ids for part in parts]
        return joined([self._run(ids) for ids in inputs], [len(part) or 1 for part in parts])

    def _run(self, ids: list[int]) -> Vector:
        tokens = np.array([ids], np.int64)
        known = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
            "position_ids": np.arange(len(ids), dtype=np.int64)[None],
        }
        names = [output.name for output in self._session.get_outputs()]
        wanted = "sentence_embedding" if "sentence_embedding" in names else names[0]
        try:
            [[states]] = self._session.run(
                [wanted], {each.name: known[each.name] for each in self._session.get_inputs()}
            )
        except Exception as error:
            raise CrawlError(f"The model {self._name} cannot embed text: {error!r}") from None
        if states.ndim == 1:
            return unit(states)
        if self._pooling.get("pooling_mode_cls_token"):
            return unit(states[0])
        return unit(states[-1] if self._pooling.get("pooling_mode_lasttoken") else states.mean(axis=0))


def _session(graph: Path) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised as well
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # a crawl may need the same cores
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _settings(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _graph_in(folder: Path) -> Path | None:
    """None unless the folder holds a whole model."""
    graphs = [folder / graph for graph in _GRAPHS if (folder / graph).is_file()]
    return graphs[0] if graphs and (folder / _TOKENIZER).is_file() else None


def _downloaded(name: str) -> Path:
    """A model that is in the cache is used as it is: a search needs no network, and vectors stay comparable."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    with suppress(OSError, ValueError):
        cached = Path(snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
        if _graph_in(cached):
            return cached
    say(f"Downloading {name} from Hugging Face. This happens once.")
    disable_progress_bars()
    try:
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # those of its HTTP client too
        cause = " ".join(str(error).split())[:300]
        raise CrawlError(f"The model {name} cannot be downloaded: {cause}\nCheck the name, or give a folder.") from None
