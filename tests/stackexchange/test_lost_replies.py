"""A request counts as unsent, and so may be repeated, only if it can't have arrived."""

import os
import socket
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from bot.stackexchange.http import Client, NoReply

BAD_TLS_RECORD = b"\x17\x03\x03\x00\x20" + bytes(32)


@pytest.fixture(autouse=True)
def _no_other_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def certificate(tmp_path):
    key, now, day = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC), timedelta(1)
    name = x509.Name.from_rfc4514_string("CN=test")
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (file := tmp_path / "server.pem").write_bytes(signed.public_bytes(pem) + secret)
    return file


@pytest.fixture
def server():
    """Reads one request, if it is let, and then fails. Gives its address and what it read."""
    arrived = []

    def serve(listener, certificate):
        with suppress(OSError), listener.accept()[0] as plain:
            connection = plain
            if certificate:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(certificate)
                connection = context.wrap_socket(plain, server_side=True)
            with connection:
                arrived.append(connection.recv(9999))
                if certificate:
                    os.write(connection.fileno(), BAD_TLS_RECORD)

    def start(certificate=None):
        threading.Thread(target=serve, args=(listener, certificate), daemon=True).start()
        return f"127.0.0.1:{listener.getsockname()[1]}", arrived

    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield start


def counts_as_sent(url, **options):
    with pytest.raises(NoReply) as failure:
        Client(timeout=60, largest=1000).request("POST", url, **options)
    return failure.value.sent


@pytest.mark.parametrize("trusted", [True, False])
def test_a_tls_error_after_the_request_and_one_before_it(server, certificate, trusted):
    address, arrived = server(certificate)
    sent = counts_as_sent(f"https://{address}/", verify=str(certificate) if trusted else True)
    assert sent is bool(arrived) is trusted


def test_a_proxy_that_drops_the_connection_and_one_that_refuses_it(server):
    address, arrived = server()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert counts_as_sent(closed, proxies={"http": f"http://{address}"})
        assert arrived
        assert not counts_as_sent(closed, proxies={"http": closed})
        assert not counts_as_sent(closed)


@pytest.mark.parametrize("as_proxy", [True, False])
def test_a_tunnel_or_a_handshake_that_fails(server, as_proxy):
    address, arrived = server()
    proxies = {"https": f"http://{address}"} if as_proxy else {}
    assert not counts_as_sent(f"https://{address}/", proxies=proxies)
    assert b"POST" not in arrived[0]
