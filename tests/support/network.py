"""What stands between a laptop and a service: a SOCKS proxy, and a private CA."""

import datetime
import ipaddress
import selectors
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@contextmanager
def socks_proxy(port):
    """Sends every connection to that loopback port. Yields its URL, and the hosts asked for."""
    hosts = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            client = self.request
            client.recv(257)
            client.sendall(b"\x05\x00")
            asked = client.recv(262)
            hosts.append(asked[5 : 5 + asked[4]].decode())
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            with (
                socket.create_connection(("127.0.0.1", port)) as service,
                selectors.DefaultSelector() as ready,
            ):
                ready.register(client, selectors.EVENT_READ, service)
                ready.register(service, selectors.EVENT_READ, client)
                while data := (key := ready.select()[0][0]).fileobj.recv(65536):
                    key.data.sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"socks5://127.0.0.1:{server.server_address[1]}", hosts
        server.shutdown()


def private_ca(folder):
    """A server's context for 127.0.0.1, and the file that makes a client trust it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=intranet"), datetime.timedelta(1)
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, public, private = serialization.Encoding.PEM, folder / "ca.pem", folder / "key.pem"
    public.write_bytes(certificate.public_bytes(pem))
    private.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(public, private)
    return context, public
