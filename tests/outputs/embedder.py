"""A server that speaks OpenAI's embeddings protocol, and a small site for it."""

import json
import zlib

from fixtures.witness import Reply, page, prose


class Embedder:
    """Texts about cold weather point one way. `refuse` may give another reply for a request's texts."""

    def __init__(self, server):
        self.model = server.url("/v1#tiny")
        self.dimension = 8
        self.embedded = []
        self.refuse = lambda texts: None
        server["/v1/embeddings"] = self._answer

    def vector(self, text):
        is_cold = "frost" in text.lower() or "winter" in text.lower()
        hot = 0 if is_cold else 1 + zlib.crc32(text.encode()) % (self.dimension - 1)
        return [float(place == hot) for place in range(self.dimension)]

    def _answer(self, hit):
        texts = json.loads(hit.body)["input"]
        refusal = self.refuse(texts)
        if refusal:
            return refusal
        self.embedded += texts
        data = [{"index": number, "embedding": self.vector(text)} for number, text in enumerate(texts)]
        return Reply(json.dumps({"data": data[::-1]}), type="application/json")


def manual(title="Pump manual", oil="every spring"):
    return Reply(
        f'<html lang="en-GB"><title>{title}</title><main><h1>Pump</h1><p>{prose("pump")}.</p>'
        f'<h2 id="oil">Oil</h2><p>Change the oil {oil}. {prose("oil")}.</p>'
        f'<h2 id="frost">Frost</h2><p>Drain the housing before the first frost. {prose("frost")}.</p></main>'
    )


def pump_site(site):
    site["/"], site["/pump"], site["/old"] = page("/pump", "/old"), manual(), page()


def exported_chunks(product, *flags):
    return [json.loads(line) for line in product.command("export", "--format", "chunks", *flags).splitlines()]
