"""Berth trusts the servers that the real kubectl trusts, and no others."""

import asyncio
import datetime
import ssl

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from yarl import URL

from orchestrator.kube import client
from tests.support.kubeconfigs import (
    CA,
    content_of,
    encoded,
    refusal_of_both,
    seen_from_both,
    server_tls,
    stand_in_cluster,
    write,
)


def config_with(cluster):
    return write("config", content_of("a", cluster, {"token": "t"}))


def write_certificates_without_key_identifiers():
    """Write a CA and a server's certificate like those of older EKS clusters."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    day, pem = datetime.timedelta(days=1), serialization.Encoding.PEM
    extensions = {
        "ca": x509.BasicConstraints(ca=True, path_length=None),
        "server": x509.SubjectAlternativeName([x509.DNSName("kubernetes")]),
    }
    for name, extension in extensions.items():
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={it}") for it in ("ca", name))
        serial = x509.random_serial_number()
        draft = x509.CertificateBuilder(
            issuer, subject, key.public_key(), serial, now - day, now + day
        )
        write(
            name, draft.add_extension(extension, True).sign(key, hashes.SHA256()).public_bytes(pem)
        )
    unencrypted = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    write("key", key.private_bytes(pem, *unencrypted))


async def test_a_ca_with_no_key_identifiers_is_accepted(monkeypatch):
    def as_on_python_313(*arguments, default=ssl.create_default_context, **options):
        context = default(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_on_python_313)
    write_certificates_without_key_identifiers()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("server", "key")
    async with stand_in_cluster("old", tls) as old:
        strict = {"ssl": ssl.create_default_context(cafile="ca"), "server_hostname": "kubernetes"}
        with pytest.raises(ssl.SSLCertVerificationError, match="Key Identifier"):
            await asyncio.open_connection("127.0.0.1", URL(old.url).port, **strict)
        cluster = {
            "server": old.url,
            "certificate-authority": "ca",
            "tls-server-name": "kubernetes",
        }
        assert (await seen_from_both(config_with(cluster)))["cluster"] == "old"


async def test_an_intermediate_may_be_the_authority():
    intermediate = CA.create_child_ca()
    async with stand_in_cluster("a", server_tls("127.0.0.1", authority=intermediate)) as server:
        cluster = server.entry | {"certificate-authority-data": encoded(intermediate.cert_pem)}
        assert (await seen_from_both(config_with(cluster)))["cluster"] == "a"


async def test_with_no_authority_the_systems_decide_unless_nothing_is_verified(dev, monkeypatch):
    monkeypatch.setattr(client, "_TRIES", 1)
    assert "verify failed" in await refusal_of_both(config_with({"server": dev.url}))
    assert await seen_from_both(config_with({"server": dev.url, "insecure-skip-tls-verify": True}))
    monkeypatch.setenv("SSL_CERT_FILE", write("system", CA.cert_pem.bytes()))
    assert await seen_from_both(config_with({"server": dev.url}))


@pytest.mark.parametrize(
    "change",
    [{"tls-server-name": "other"}, {"certificate-authority-data": encoded(trustme.CA().cert_pem)}],
)
async def test_another_name_or_authority_is_refused(dev, monkeypatch, change):
    monkeypatch.setattr(client, "_TRIES", 1)
    monkeypatch.setenv("SSL_CERT_FILE", write("system", CA.cert_pem.bytes()))
    assert "verify failed" in await refusal_of_both(config_with(dev.entry | change))
