"""Web Bot Auth, against the draft's vectors and an independent verifier."""

import json
import re
import stat
import time
from base64 import b64decode, b64encode, urlsafe_b64decode
from hashlib import sha256
from types import SimpleNamespace

import pytest
import trustme
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from http_message_signatures import HTTPMessageVerifier, HTTPSignatureKeyResolver, InvalidSignature, algorithms
from network.wires import port_of, relay_to

from crawlproject.config.signing_key import create_key, read_key
from crawlproject.policy.signatures import Signer, may_sign
from fixtures.witness import Reply, in_turn, page, redirect

TEST_KEY = Ed25519PrivateKey.from_private_bytes(urlsafe_b64decode("n4Ni-HpISpVObnQMW0wOhCKROaIKqKtW_2ZYb2p9KcU="))
AGENT = "https://bot.example"


class Directory(HTTPSignatureKeyResolver):
    def __init__(self, body):
        self._keys = {key["kid"]: key["x"] for key in json.loads(body)["keys"]}

    def resolve_public_key(self, key_id):
        return Ed25519PublicKey.from_public_bytes(urlsafe_b64decode(self._keys[key_id] + "="))

    def verify(self, url, headers):
        verifier = HTTPMessageVerifier(signature_algorithm=algorithms.ED25519, key_resolver=self)
        [result] = verifier.verify(SimpleNamespace(method="GET", url=url, headers=headers), expect_tag="web-bot-auth")
        return result.parameters


def test_the_published_vector():
    nonce = b64decode("e8N7S2MFd/qrd6T2R3tdfAuuANngKI7LFtKYI/vowzk4lAZYadIX6wW25MwG7DCT9RUKAJ0qVkU0mEeLElW1qg==")
    signer = Signer(TEST_KEY, "sig2")
    headers = signer.sign_request(
        "https://example.com/", "https://signature-agent.test/", 1735689600, 1735693200, nonce
    )
    signature = "jdq0SqOwHdyHr9+r5jw3iYZH6aNGKijYp/EstF4RQTQdi5N5YYKrD+mCT1HA1nZDsi6nJKuHxUi/5Syp3rLWBA=="
    assert signer.key_id == "poqkLGiymh_W0uP6PZFw-dvez3QJT5SolqXBCW38r0U"
    assert headers["Signature"] == f"sig2=:{signature}:"


def test_an_agent_with_a_path_gives_the_ietfs_form():
    signer, now = Signer(TEST_KEY), int(time.time())
    headers = signer.sign_request("https://example.com/a", f"{AGENT}/keys", now, now + 60, b"nonce")
    assert headers["Signature-Agent"] == f'sig1="{AGENT}/keys"'
    assert Directory(signer.directory()).verify("https://example.com/a", headers)["created"] == now
    with pytest.raises(InvalidSignature):
        Directory(signer.directory()).verify("https://other.example/a", headers)


def test_only_https_and_loopback_are_signed():
    signed = ["https://a.test/", "http://127.0.0.9:81/", "http://[::1]/", "http://localhost/"]
    assert list(filter(may_sign, [*signed, "http://a.test/", "http://127.a.test/", "http://10.0.0.1/"])) == signed


def test_a_verifier_accepts_each_request_of_a_crawl_over_tls(product, site, foreign, wire, dns, tmp_path):
    made = product.run("keygen", key := tmp_path / "bot.key")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    origin = f"https://a.test:{wire(relay_to(port_of(site)), authority.issue_cert('a.test')).port}"
    plain = f"http://plain.test:{port_of(foreign)}"
    dns.set({"a.test": ["127.0.0.1"], "plain.test": ["127.0.0.2"]})
    site["/"] = page("/moved", "/busy", "/away")
    site["/moved"], site["/away"] = redirect(*site.leaves("/here")), redirect(f"{plain}/there")
    site["/busy"] = in_turn(Reply(status=503, headers={"Retry-After": "2"}), page())
    foreign.leaves("/", "/there")
    options = {"signing_key": key, "signature_agent": AGENT, "ca_file": tmp_path / "ca.pem"}
    said = product.crawl(origin, plain, flags=[*dns.flags, "-L", "DEBUG"], **options).said

    signatures = [Directory(made.out).verify(origin + hit.target, dict(hit.headers)) for hit in site.hits]
    assert (site.count("/robots.txt"), site.count("/here"), site.count("/busy")) == (1, 1, 2)
    assert len({signature["nonce"] for signature in signatures}) == len(site.hits)
    offsets = [signature["created"] - hit.at for signature, hit in zip(signatures, site.hits, strict=True)]
    assert max(offsets) - min(offsets) < 2  # none was signed before the pause
    assert foreign.count("/there") == 1
    assert [hit.target for hit in foreign.hits if "Signature" in hit.headers] == []
    assert key.read_text().split("\n")[1] not in said + made.said

    site.hits.clear()
    product.crawl(flags=dns.flags, refresh=True, max_pages=1)
    assert {hit.headers["Signature-Agent"] for hit in site.hits} == {f'"{AGENT}"'}


@pytest.mark.slow
def test_the_browsers_requests_are_signed(product, site, tmp_path):
    directory = Directory(Signer(create_key(key := tmp_path / "bot.key")).directory())
    site["/"] = page(body="<script>fetch('/da' + String.fromCharCode(116, 97), {method: 'POST'})</script>")
    site["/data"] = Reply("{}", type="application/json")
    product.crawl(site.url(), render="always", render_posts="/data", signing_key=key, signature_agent=AGENT)
    assert "POST" in [hit.method for hit in site.hits]
    assert all(directory.verify(site.url(hit.target), dict(hit.headers)) for hit in site.hits)


def test_keygen_keeps_a_key_and_signs_its_directory(product, tmp_path):
    made = product.run("keygen", key := tmp_path / "bot.key")
    before = key.read_bytes()
    product.run("keygen", key).refused(2, "exists")
    assert (key.read_bytes(), stat.S_IMODE(key.stat().st_mode)) == (before, 0o600)

    head, _, body = product.run("keygen", key, "--publish", AGENT).out.partition("\n\n")
    headers = dict(line.split(": ", 1) for line in head.split("\n"))
    digest = f"sha-256=:{b64encode(sha256(body.encode()).digest()).decode()}:"
    assert (body, headers["Content-Digest"]) == (made.out, digest)
    parameters = headers["Signature-Input"].removeprefix("sig1=")
    assert re.fullmatch(r'\("@authority";req "content-digest"\);.*tag="http-message-signatures-directory"', parameters)
    base = f'"@authority";req: bot.example\n"content-digest": {digest}\n"@signature-params": {parameters}'
    public = Directory(body).resolve_public_key(re.search('keyid="(.*?)"', parameters)[1])
    public.verify(b64decode(headers["Signature"].split(":")[1]), base.encode())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_key_that_an_editor_has_saved_is_read(tmp_path, encoding):
    key = create_key(path := tmp_path / "bot.key")
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert read_key(path).private_bytes_raw() == key.private_bytes_raw()


def test_half_an_identity_is_refused_before_any_request(product, site, tmp_path):
    (wrong := tmp_path / "wrong.key").write_text("sesame")
    product.start(site.url(), signature_agent=AGENT).wait().refused(2, "signing_key")
    result = product.start(site.url(), signing_key=wrong, signature_agent=AGENT).wait()
    result.refused(2, "not an Ed25519 private key")
    assert ("sesame" in result.said, site.hits) == (False, [])
