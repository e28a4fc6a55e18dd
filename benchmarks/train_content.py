"""Trains the classifier of main content on folders of marked pages, and writes its weights.

With `--hold-out FILE`, a fifth of the pages is kept aside and scored, and the weights go to that file.
See docs/performance.md for the pages that the product's weights came from.
"""

import argparse
import pickle
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from crawlproject.extract.html import classifier  # isort: skip (it sets up numpy)

import numpy as np

from benchmarks.rig.marked_pages import MarkedPage, Score, is_held_out, read_folder
from crawlproject.extract.html.classifier import (
    Classifier,
    Cover,
    Graph,
    Mean,
    Pick,
    SlotMean,
    add_rows,
    forward,
    range_sums,
    running_sums,
)
from crawlproject.extract.html.content import fallback_of, if_substantial
from crawlproject.extract.html.features import Array, Features, features_of
from crawlproject.extract.html.repeats import slots_of
from crawlproject.extract.html.view import View, parse

WIDTH, TOKEN_WIDTH = 32, 12
FEWEST_PAGES = {"names": 20, "words": 60}  # that a token must be on, so that no one site is learned by heart
BATCH, RATE, DECAY = 4, 3e-3, 0.05
KINDS = ("article", "collection", "documentation", "forum", "listing", "product", "service")
KIND_WEIGHT = 0.1
REPEATS = {"news": 3, "forum": 2, "collection": 2, "listing": 2, "product": 2}  # there are few such pages


@dataclass
class Example:
    name: str
    kind: str
    content: str
    passages: list[str]
    features: Features
    labels: Array
    lengths: Array  # in words


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def label(passages: list[str], content: str) -> tuple[Array, Array]:
    """The share of each passage's words that lie in a run of four which the marked content has too."""
    split, wanted = list(map(words, passages)), words(content)
    stream = [word for passage in split for word in passage]
    runs = set(zip(wanted, wanted[1:], wanted[2:], wanted[3:], strict=False))
    found = [run in runs for run in zip(stream, stream[1:], stream[2:], stream[3:], strict=False)]
    covered = np.concatenate([[0], np.cumsum(np.convolve([*found, 0, 0, 0, 0], np.ones(4)) > 0)])
    lengths = np.array(list(map(len, split)))
    ends = np.cumsum(lengths)
    labels = (covered[ends] - covered[ends - lengths]) / np.maximum(lengths, 1)
    lines, whole = Counter(" ".join(words(line)) for line in content.splitlines()), f" {' '.join(wanted)} "
    places = defaultdict(list)
    for number, passage in enumerate(split):
        places[" ".join(passage)].append(number)
    for text, numbers in places.items():
        if not text:
            continue
        if lines[text] >= len(numbers):
            labels[numbers] = 1
        elif len(numbers) > 1 and (times := max(whole.count(f" {text} "), 1)) < len(numbers):
            # Of more copies than were marked, the ones in marked surroundings are meant.
            numbers.sort(key=lambda n: -labels[n] * labels[max(n - 2, 0) : n + 3].sum())
            labels[numbers[times:]] = 0
    for number in np.flatnonzero(lengths == 0):
        labels[number] = min(labels[max(number - 1, 0)], labels[min(number + 1, len(labels) - 1)] + (number == 0))
    return labels.astype(np.float32), lengths.astype(np.float32)


def example_of(page: MarkedPage) -> Example | None:
    view = View(parse(page.body))
    fallback = if_substantial(fallback_of(view))
    outline = fallback.outline if fallback and len(fallback.text) > 2 * len(view.text) else view.outline
    if not (passages := outline.passages):
        return None
    features = features_of(outline, slots_of(outline), view.title, view.description, view.hints())
    labels, lengths = label(passages, page.content)
    return Example(page.name, page.kind, page.content, passages, features, labels, lengths)


def vocabulary(examples: list[Example], field: str) -> list:
    pages = Counter(token for one in examples for token in set().union(*getattr(one.features, field)))
    return sorted(token for token, count in pages.items() if count >= FEWEST_PAGES[field])


def transposed(step: Pick | Mean | SlotMean, gradient: Array, count: int) -> Array:
    if isinstance(step, Pick):
        return add_rows(gradient, step.rows, count)
    if isinstance(step, SlotMean):
        return (step.totals(gradient) * step.scale)[step.slots] * step.weights
    return Cover(step.starts, step.ends, count)(gradient * step.scale) * step.weights


def backward(weights: dict, example: Example, graph: Graph, trace: list[Array], odds: Array, sums: dict) -> Array:
    """Adds to `sums` the gradients that follow from that of the log-odds. Gives that of the embedded tokens."""

    def through(name: str, given: Array, gradient: Array) -> Array:
        sums[name] += given.T @ gradient
        sums[f"{name} bias"] += gradient.sum(axis=0)
        return gradient @ weights[name].T

    page = example.features
    count, group_count = len(page.sizes), len(page.starts)
    sums["out"] += odds @ trace[-1]
    sums["out bias"] += odds.sum()
    passages, groups = np.outer(odds, weights["out"]), np.zeros((group_count, WIDTH), np.float32)
    if example.kind in KINDS:  # guessing the page's kind is practice only, and the product never asks for it
        whole = trace[-3][:1]
        chances = np.exp(whole @ weights["kind"] + weights["kind bias"])
        error = chances / chances.sum() - [kind == example.kind for kind in KINDS]
        groups[:1] = through("kind", whole, KIND_WEIGHT * error)
    for n in reversed(range(classifier.ROUNDS)):
        up, new_groups, down, new_passages = trace[2 + 4 * n : 6 + 4 * n]
        passages *= new_passages > 0
        own, ancestors, *heard = np.hsplit(through(f"down {n}", down, passages), down.shape[1] // WIDTH)
        passages += own
        groups += range_sums(running_sums(ancestors), page.starts, page.ends) / 4
        for step, part in zip(graph.above, heard, strict=False):
            groups += transposed(step, part, group_count)
        for step, part in zip([*graph.beside, *graph.nearby, graph.alike], heard[len(graph.above) :], strict=True):
            passages += transposed(step, part, count)
        groups *= new_groups > 0
        own, members, parent = np.hsplit(through(f"up {n}", up, groups), 3)
        groups += own + transposed(graph.parent, parent, group_count)
        passages += transposed(graph.members, members, count)
    passages *= trace[0] > 0
    groups *= trace[1] > 0
    through("passages", page.passages, passages)
    through("groups", page.groups, groups)
    return np.concatenate([passages, groups])


def loss_gradient(odds: Array, example: Example) -> Array:
    """Of the cross-entropy, weighted by length, less the page's expected F1."""
    chances, labels, lengths = (1 + np.tanh(odds / 2)) / 2, example.labels, example.lengths
    weights = (lengths + 1) ** 0.7
    total = chances @ lengths + labels @ lengths + 1
    of_f1 = 2 * lengths * (labels - chances @ (labels * lengths) / total) / total
    return weights / weights.sum() * (chances - labels) - of_f1 * chances * (1 - chances)


def first_weights(page: Features, tokens: int, random: np.random.Generator) -> dict:
    inputs = {"passages": page.passages.shape[1], "groups": page.groups.shape[1]}
    for n in range(classifier.ROUNDS):
        inputs |= {f"up {n}": 3 * WIDTH, f"down {n}": 10 * WIDTH}
    weights = {name: random.normal(0, 0.5 / size**0.5, (size, WIDTH)) for name, size in inputs.items()}
    weights |= {f"{name} bias": np.zeros(WIDTH) for name in inputs}
    weights |= {"tokens": random.normal(0, 0.01, (tokens, TOKEN_WIDTH)), "out": random.normal(0, 0.05, WIDTH)}
    weights |= {"embed": random.normal(0, 0.3, (TOKEN_WIDTH, WIDTH)), "out bias": np.zeros(1)}
    weights |= {"kind": random.normal(0, 0.05, (WIDTH, len(KINDS))), "kind bias": np.zeros(len(KINDS))}
    return {name: array.astype(np.float32) for name, array in weights.items()}


def train(examples: list[Example], names: list[str], known_words: list[bytes], epochs: int) -> Classifier:
    """By AdamW. Tokens are often withheld, so that it also copes with other languages and generated class names."""
    random = np.random.default_rng(0)
    weights = first_weights(examples[0].features, len(names) + len(known_words), random)
    model = Classifier(weights, names, known_words)
    is_tag = np.array([name.startswith(("<", "role ")) for name in names] + [False] * len(known_words))
    prepared = [(one, Graph(one.features), *model.tokens(one.features)) for one in examples]
    prepared = [entry for entry in prepared for _ in range(REPEATS.get(entry[0].kind, 1))]
    order = np.concatenate([random.permutation(len(prepared)) for _ in range(epochs)])
    means, squares = ({name: np.zeros_like(array) for name, array in weights.items()} for _ in range(2))
    for step, batch in enumerate(batches := np.array_split(order, len(order) // BATCH), 1):
        sums = {name: np.zeros_like(array) for name, array in weights.items()}
        for example, graph, numbers, rows in (prepared[n] for n in batch):
            shown = random.random(len(is_tag)) > 0.3
            shown[: len(names)] &= random.random() > 0.15
            shown[len(names) :] &= random.random() > 0.3
            shown |= is_tag & (random.random(len(is_tag)) > 0.2)
            numbers, rows, page = numbers[shown[numbers]], rows[shown[numbers]], example.features
            summed = add_rows(weights["tokens"][numbers], rows, len(page.sizes) + len(page.starts))
            odds, trace = forward(weights, page, graph, summed @ weights["embed"])
            embedded = backward(weights, example, graph, trace, loss_gradient(odds, example), sums)
            sums["embed"] += summed.T @ embedded
            sums["tokens"] += add_rows((embedded @ weights["embed"].T)[rows], numbers, len(is_tag))
        rate = RATE * min(step / 100, 1 - step / len(batches))
        clipping = 1 / max(sum(float((array**2).sum()) for array in sums.values()) ** 0.5 / 3, 1)
        for name, gradient in sums.items():
            means[name] += 0.1 * (gradient * clipping - means[name])
            squares[name] += 0.002 * ((gradient * clipping) ** 2 - squares[name])
            spread = np.sqrt(squares[name] / (1 - 0.998**step)) + 1e-3
            weights[name] -= rate * (means[name] / spread + DECAY * weights[name])
    return model


def report(title: str, model: Classifier, examples: list[Example]) -> None:
    scores: dict[str, Score] = {}
    for one in examples:
        kept = classifier.most_likely(model.probabilities(one.features), one.features.sizes)
        for kind in {one.kind} if one.kind == "news" else {one.kind, "all but news"}:
            scores.setdefault(kind, Score(kind == "news")).add(one.content, "\n".join(compress(one.passages, kept)))
    for kind, score in sorted(scores.items()):
        figures = ", ".join(f"{name} {value:.3f}" for name, value in score.figures().items())
        print(f"{title}, {kind} ({len(score.pages)} pages): {figures}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--hold-out", type=Path, metavar="FILE", help="for `bin/bench content --held-out FILE`")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--cache", type=Path, help="a file that keeps the parsed pages from one run to the next")
    args = parser.parse_args()
    if args.cache and args.cache.exists():
        examples = pickle.loads(args.cache.read_bytes())
    else:
        examples = [one for folder in args.folders for page in read_folder(folder) if (one := example_of(page))]
        if args.cache:
            args.cache.write_bytes(pickle.dumps(examples))
    examples = [one for one in examples if one.labels @ one.lengths > 0.3 * len(words(one.content))]
    aside = [one for one in examples if args.hold_out and is_held_out(one.name, one.kind)]
    used = [one for one in examples if not (args.hold_out and is_held_out(one.name, one.kind))]
    names, known_words = vocabulary(used, "names"), vocabulary(used, "words")
    print(f"{len(used)} pages, {len(names)} names, {len(known_words)} words")
    model = train(used, names, known_words, args.epochs)
    halved = {name: array.astype(np.float16) for name, array in model.weights.items() if "kind" not in name}
    np.savez_compressed(args.hold_out or classifier.WEIGHTS, names=names, words=known_words, **halved)
    report("held out", model, aside)


if __name__ == "__main__":
    main()
