from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.x509.verification import PolicyBuilder, Store, VerificationError

from vedette_local.certificates import issue
from vedette_local.listener import Listener


def verify(certificate, authority, name):
    store = Store([x509.load_pem_x509_certificate(authority)])
    leaf = x509.load_pem_x509_certificate(certificate.file.read_bytes())
    PolicyBuilder().store(store).build_server_verifier(name).verify(leaf, [])


def test_a_later_certificate_is_trusted_through_the_first_authority(tmp_path):
    authority = issue(tmp_path, ["localhost"]).authority_file.read_bytes()
    later = issue(tmp_path, ["vedette.test", "192.0.2.1"])
    verify(later, authority, x509.DNSName("vedette.test"))
    verify(later, authority, x509.IPAddress(ip_address("192.0.2.1")))
    with pytest.raises(VerificationError):
        verify(later, authority, x509.DNSName("localhost"))


def test_a_later_certificate_has_the_key_that_installers_pinned(tmp_path):
    first, later = (
        x509.load_pem_x509_certificate(issue(tmp_path, [name]).file.read_bytes())
        for name in ("localhost", "vedette.test")
    )
    assert first.public_key() == later.public_key()


@pytest.mark.parametrize(
    ("host", "url_host"), [("0.0.0.0", "127.0.0.1"), ("::", "[::1]"), ("192.0.2.1", "192.0.2.1")]
)
def test_the_certificate_covers_the_address_in_the_urls(host, url_host):
    listener = Listener.on(host)
    assert listener.url_host == url_host
    assert url_host.strip("[]") in listener.certificate_names()
