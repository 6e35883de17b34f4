import grpc
import pytest
import trustme

from cutwatch.client import Client, UnreachableError, tls_credentials
from tests.support.processes import Up, cutwatch, free_port, json_lines

AUTHORITY = trustme.CA()


def issued(folder, signer=AUTHORITY):
    folder.mkdir(exist_ok=True)
    certificate = signer.issue_cert("127.0.0.1")
    AUTHORITY.cert_pem.write_to_path(folder / "ca.crt")
    certificate.cert_chain_pems[0].write_to_path(folder / "tls.crt")
    certificate.private_key_pem.write_to_path(folder / "tls.key")
    return folder


@pytest.fixture(scope="module")
def address(config, tmp_path_factory):
    folder, address = issued(tmp_path_factory.mktemp("gateway")), f"127.0.0.1:{free_port()}"
    with Up(folder / "log", config, options=["--listen", address, "--tls", folder]):
        yield address


def test_a_load_test_runs_over_tls(address, tmp_path):
    options = ["--gateway", address, "--tls", issued(tmp_path), "--warm-up=0", "--seconds=1"]
    (result,) = json_lines("loadtest", "--machines=2", *options)
    assert (result["decisions"], result["unjudged"], result["servers"]) == (20, 0, None)


def test_only_a_client_with_the_authoritys_certificate_gets_in(address, tmp_path):
    with Client(address, tls_credentials(issued(tmp_path / "ours"))) as client:
        assert client.machines()
    foreign = tls_credentials(issued(tmp_path / "theirs", trustme.CA()))
    for credentials in (None, grpc.ssl_channel_credentials(AUTHORITY.cert_pem.bytes()), foreign):
        with Client(address, credentials) as client, pytest.raises(UnreachableError):
            client.machines()


def test_mistakes_get_one_sentence(address, tmp_path):
    good, mixed = issued(tmp_path / "good"), issued(tmp_path / "mixed")
    (mixed / "tls.key").write_bytes((good / "tls.key").read_bytes())
    mistakes = {
        "--listen and --tls together": ["gateway", "--listen=127.0.0.1:0"],
        "only for the gateway": ["segmentation", "--listen=127.0.0.1:0", "--tls", good],
        "must hold ca.crt": ["gateway", "--listen=127.0.0.1:0", "--tls", mixed],
        "Cannot listen on": ["gateway", "--listen", address, "--tls", good],
    }
    for words, arguments in mistakes.items():
        done = cutwatch("serve", *arguments, "--port=0", check=False)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1) and words in done.stderr
