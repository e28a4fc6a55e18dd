"""TLS sites that browsers open, and those that look like them and must stay shut."""

import pytest
import trustme
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from network.certificates import Certificate
from network.wires import port_of, relay_to

from crawlproject.http.tls import client_context
from fixtures.witness import Reply, redirect

DH_1024 = """\
-----BEGIN DH PARAMETERS-----
MIGHAoGBAObLSbxbA7JIE9stT+HEGtSIznni54JKqGoPVmnXRftLADaEQN+4SbWR
hH8fQNsPi+3rW9R8GPFnMq2G4JArZHyv2NHx7Xj0kVcQXoQMk3qgRSiXbCxmV+t+
5Zkui0KrAZrCrQI+22axloOY/XyCRLG/OWhJS/jQ9ugKevEnaJ9/AgEC
-----END DH PARAMETERS-----
"""
FETCHED, REFUSED = ("fetched", None), ("failed", "tls")


@pytest.fixture
def fates(product, site, dns, tmp_path):
    """Crawls each host's front, and gives what became of it."""

    def crawl(fronts, authority, **options):
        (tmp_path / "ca.pem").write_bytes(authority)
        site.leaves("/")
        dns.set({"ca.test": ["127.0.0.2"]} | {host: ["127.0.0.1"] for host in fronts})
        seeds = {host: f"https://{host}:{front.port}/" for host, front in fronts.items()}
        product.crawl(*seeds.values(), ca_file=tmp_path / "ca.pem", flags=dns.flags, retries=0, **options)
        rows = product.urls()
        return {host: (rows[seed]["status"], rows[seed]["reason"]) for host, seed in seeds.items()}

    return crawl


def test_a_small_dhe_key_is_passed_over_and_never_used(fates, site, wire, tmp_path):
    if not any(cipher["kea"] == "kx-dhe" for cipher in client_context(None).get_ciphers()):
        pytest.skip("this OpenSSL has no DHE, so no server can choose it")
    authority, dhe = trustme.CA(), "@SECLEVEL=0:DHE-RSA-AES128-GCM-SHA256"
    certificate = authority.issue_cert("both.test", "weak.test", key_type=trustme.KeyType.RSA)
    (tmp_path / "dh.pem").write_text(DH_1024)
    fronts = {
        host: wire(relay_to(port_of(site)), certificate, ciphers=ciphers, dh_file=tmp_path / "dh.pem")
        for host, ciphers in {"both.test": f"{dhe}:ECDHE-RSA-AES128-GCM-SHA256", "weak.test": dhe}.items()
    }
    assert fates(fronts, authority.cert_pem.bytes()) == {"both.test": FETCHED, "weak.test": REFUSED}


def test_an_underscore_matches_a_wildcard(fates, site, wire):
    authority = trustme.CA()
    cases = {
        "my_blog.farm.test": (authority, FETCHED),
        "my_blog.other.test": (authority, REFUSED),
        "a_b.deeper.farm.test": (authority, REFUSED),
        "un_signed.farm.test": (trustme.CA(), REFUSED),
    }
    fronts = {host: wire(relay_to(port_of(site)), by.issue_cert("*.farm.test")) for host, (by, _) in cases.items()}
    assert fates(fronts, authority.cert_pem.bytes()) == {host: fate for host, (_, fate) in cases.items()}


def test_a_missing_intermediate_is_fetched_and_is_no_authority_by_itself(fates, site, foreign, wire):
    root, stranger = Certificate("Root"), Certificate("Stranger")
    upper = Certificate("Upper", root)
    lower = Certificate("Lower", upper, foreign.url("/upper.der"))
    forged = Certificate("Forged", stranger, foreign.url("/stranger.der"))
    no_authority = Certificate("Shop", root, host="shop.test")
    files = {
        "/upper.der": upper.der,
        "/upper.pem": upper.pem,
        "/lower.p7c": pkcs7.serialize_certificates([lower.signed], Encoding.DER),
        "/stranger.der": stranger.der,
        "/forged.der": forged.der,
        "/shop.der": no_authority.der,
        "/junk": b"<html>Not found",
    }
    foreign.routes |= {target: Reply(body, type="application/pkix-cert") for target, body in files.items()}
    foreign["/moved"] = redirect("/upper.pem")
    cases = {
        "der.test": (upper, "/upper.der", FETCHED),
        "pem.test": (upper, "/moved", FETCHED),
        "two-missing.test": (lower, "/lower.p7c", FETCHED),
        "self-signed-issuer.test": (stranger, "/stranger.der", REFUSED),
        "unknown-root.test": (forged, "/forged.der", REFUSED),
        "signed-by-a-server.test": (no_authority, "/shop.der", REFUSED),
        "junk.test": (upper, "/junk", REFUSED),
        "absent.test": (upper, "/absent", REFUSED),
    }
    fronts = {
        host: wire(relay_to(port_of(site)), Certificate(host, issuer, foreign.url(target), host))
        for host, (issuer, target, _) in cases.items()
    }
    fronts["wrong-name.test"] = fronts["der.test"]
    expected = {host: fate for host, (*_, fate) in cases.items()} | {"wrong-name.test": REFUSED}
    assert fates(fronts, root.pem) == expected
    assert site.pages() == ["/"] * 3


def test_the_private_guard_covers_an_issuers_url(fates, site, foreign, wire):
    root = Certificate("Root")
    issuer = Certificate("Issuer", root)
    foreign["/issuer.der"] = Reply(issuer.der)
    places = {"literal.test": foreign.origin, "named.test": f"http://ca.test:{port_of(foreign)}"}
    fronts = {
        host: wire(relay_to(port_of(site)), Certificate(host, issuer, f"{origin}/issuer.der", host))
        for host, origin in places.items()
    }
    fronts["sound.test"] = wire(relay_to(port_of(site)), Certificate("Sound", root, host="sound.test"))
    expected = {"literal.test": REFUSED, "named.test": REFUSED, "sound.test": FETCHED}
    assert fates(fronts, root.pem, private="false") == expected
    assert foreign.hits == []


def test_a_wrong_tls_setting_is_refused_before_any_request(product, site):
    product.start(site.url(), flags=["-s", "DOWNLOAD_TLS_MIN_VERSION=1.2"]).wait().refused(2, "TLSv1.2")
    assert site.hits == []
