import ssl
import stat
import subprocess
from datetime import timedelta

import pytest

from cutwatch.authority import certificates
from cutwatch.authority.certificates import Pair
from cutwatch.authority.upkeep import Authority
from cutwatch.authority.vaults import Folders
from cutwatch.runtime.catalog import GATEWAY, SERVICES
from tests.support.processes import cutwatch


@pytest.fixture
def pki(tmp_path):
    cutwatch("authority", tmp_path / "pki", "--host=Cutwatch.plant", "--host=10.1.2.3", "--days=90")
    return tmp_path / "pki"


def renewed(pki, hosts=(), forced=False):
    return list(Authority(Folders(pki), "pki").renew(hosts, [], 90, forced))


def gateway_hosts(pki):
    files = Folders(pki).read(GATEWAY)
    return set(Pair.find(files["tls.key"], files["tls.crt"]).hosts)


def test_openssl_accepts_the_chain_and_only_the_owner_can_read_it(pki):
    chains = [pki / name / "tls.crt" for name in (GATEWAY, *SERVICES)]
    verify = ["openssl", "verify", "-x509_strict", "-purpose", "sslserver"]
    subprocess.run([*verify, "-CAfile", pki / "ca/ca.crt", *chains], check=True)
    assert {stat.S_IMODE(path.stat().st_mode) for path in pki.rglob("*")} == {0o600, 0o700}
    assert [path.parent.name for path in pki.glob("*/ca.key")] == ["ca"]
    assert {path.parent.name for path in pki.glob("*/token.key")} == {"ca", GATEWAY}


def test_a_certificate_is_renewed_only_when_it_is_due(pki, monkeypatch):
    authority, now = Folders(pki).read("ca"), certificates._now()
    assert renewed(pki) == [] and {"cutwatch.plant", "10.1.2.3"} <= gateway_hosts(pki)
    assert renewed(pki, ["other.plant"]) == [GATEWAY] and "10.1.2.3" not in gateway_hosts(pki)
    (pki / "segmentation/tls.key").write_text("damaged")
    assert renewed(pki) == ["segmentation"]
    for days, due in ((59, 0), (61, 7)):
        monkeypatch.setattr(certificates, "_now", lambda days=days: now + timedelta(days))
        assert len(renewed(pki)) == due
    assert "other.plant" in gateway_hosts(pki) and Folders(pki).read("ca") == authority
    ssl.create_default_context().load_cert_chain(pki / "gateway/tls.crt", pki / "gateway/tls.key")


def test_mistakes_get_one_sentence_and_replace_nothing(pki, tmp_path):
    issue = ["issue", "--authority", pki, "--out"]
    before = Folders(pki).read(GATEWAY)
    (tmp_path / "lost").mkdir()
    (tmp_path / "lost/gateway").symlink_to(pki / GATEWAY)
    mistakes = {
        "already exists": [*issue, pki / GATEWAY, "cell"],
        "name must be": [*issue, tmp_path / "new", "gateway.cutwatch.internal"],
        "holds no authority": ["issue", "cell", "--authority", tmp_path, "--out", tmp_path / "new"],
        "with no port": ["authority", pki, "--host=cutwatch.plant:50443"],
        "restore it": ["authority", tmp_path / "lost"],
    }
    for words, arguments in mistakes.items():
        done = cutwatch(*arguments, check=False)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1) and words in done.stderr
    assert Folders(pki).read(GATEWAY) == before and not (tmp_path / "new").exists()
