"""Who gets in, on real TLS listeners."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import grpc
import jwt
import pytest
import trustme
import yaml

from cutwatch.client import Client, MisuseError, RefusedError, UnreachableError
from cutwatch.client.credentials import CredentialFolder
from cutwatch.runtime.catalog import GATEWAY, QUALITY, SERVICES
from cutwatch.v1 import floor_pb2, floor_pb2_grpc, gateway_pb2, gateway_pb2_grpc
from tests.support.deployment import Deployment, metric, replace_file
from tests.support.processes import Up, cutwatch, free_port, is_serving, json_lines, wait_for
from tests.support.signals import decisions, lathe_signal, opening, read_until, stream_all

SIGNAL = lathe_signal(1)
CLIENTS = {
    "cell-a": {"write": ["sim-lathe-a*"], "read": ["sim-lathe-b1"]},
    "office": {"replay": ["sim-lathe-*"]},
    "leaving": {"write": ["sim-lathe-c1"]},
    "gateway": {},
    "lead": {"arm": ["sim-lathe-a*"]},
}
Code = grpc.StatusCode


@pytest.fixture(scope="module")
def site(config, tmp_path_factory):
    content = yaml.safe_load(config.read_text()) | {"clients": CLIENTS}
    with Deployment(tmp_path_factory.mktemp("access"), content) as site:
        token_port, health_port = free_port(), free_port()
        site.gateway = site.start_all(f"--token-port={token_port}", f"--health-port={health_port}")
        site.by_token, site.health = f"127.0.0.1:{token_port}", f"127.0.0.1:{health_port}"
        yield site


@pytest.fixture
def issue(site, tmp_path):
    def issued(name, *options):
        out = tmp_path / f"{name}-{len(list(tmp_path.iterdir()))}"
        cutwatch("issue", name, "--authority", site.pki, "--out", out, *options)
        return out

    return issued


def outcome(address, credentials, method="/cutwatch.v1.GatewayService/ListMachines"):
    """Without the SDK's retries."""
    options = [("grpc.use_local_subchannel_pool", 1)]
    if isinstance(credentials, tuple):
        credentials, name = credentials
        options.append(("grpc.ssl_target_name_override", name))
    with (
        grpc.secure_channel(address, credentials, options)
        if credentials
        else grpc.insecure_channel(address, options)
    ) as channel:
        call = channel.stream_stream(method)(iter([b""]), timeout=10)
        try:
            next(call)
        except grpc.RpcError as error:
            return error.code()
    return Code.OK


def proof(folder):
    return CredentialFolder(folder).current().for_channel()


def refusal(action):
    with pytest.raises(RefusedError) as refused:
        action()
    return refused.value.code


@pytest.mark.parametrize("options", [[], ["--token"]])
def test_a_client_may_use_only_the_machines_that_it_was_given(site, issue, options):
    address = site.by_token if options else site.gateway.address
    with Client(address, issue("cell-a", *options)) as client:
        assert len(decisions(stream_all(client, "sim-lathe-a1", SIGNAL, replay=False))) == 6
        assert [m.name for m in client.machines()] == ["sim-lathe-a*", "sim-lathe-b1"]
        refused = [
            lambda: stream_all(client, "sim-lathe-b1", SIGNAL, replay=False),
            lambda: stream_all(client, "sim-lathe-b1", SIGNAL, replay=True),
            lambda: stream_all(client, "no-such-machine", SIGNAL),
            lambda: next(client.subscribe("sim-lathe-b2")),
            client.status,
        ]
        assert {refusal(action) for action in refused} == {Code.PERMISSION_DENIED}
    assert metric(site.gateway.metrics, "cutwatch_refusals_total", code="PERMISSION_DENIED") >= 5
    expiry = metric(site.gateway.metrics, "cutwatch_credential_expiry_seconds", holder="cell-a")
    assert (datetime.fromtimestamp(expiry, UTC) - datetime.now(UTC)).days == 729


def test_a_client_sees_and_does_on_the_floor_only_what_it_was_given(site, issue):
    def refused(call, *arguments, **options):
        with pytest.raises(RefusedError) as refusal:
            call(*arguments, **options)
        return refusal.value.code == Code.PERMISSION_DENIED

    with site.client() as admin:
        for machine in ("sim-lathe-a7", "sim-lathe-b1", "sim-lathe-hidden"):
            stream_all(admin, machine, lathe_signal(4.5), replay=False)
        (hidden,) = admin.cuts(machine="sim-lathe-hidden")
    with Client(site.gateway.address, issue("cell-a")) as cell:
        seen = {state.machine for state in cell.states()} | {c.report.machine for c in cell.cuts()}
        assert {"sim-lathe-a7", "sim-lathe-b1"} <= seen and "sim-lathe-hidden" not in seen
        assert cell.tool_replaced("sim-lathe-a7", "setter").by.client == "cell-a"
        assert refused(cell.arm, "sim-lathe-a7", "setter")
        assert refused(cell.tool_replaced, "sim-lathe-b1", "setter")
        assert refused(cell.cuts, machine="sim-lathe-hidden") and not cell.cuts(
            event_id=hidden.event_id
        )
        assert refused(cell.recording, "sim-lathe-hidden", hidden.event_id)
    with Client(site.by_token, issue("lead", "--token")) as lead:
        assert lead.disarm("sim-lathe-a7", "lead") and refused(lead.arm, "sim-lathe-b1", "lead")
    credentials = CredentialFolder(issue("cell-a")).current().for_channel()
    with grpc.secure_channel(site.gateway.address, credentials) as channel:
        request = floor_pb2.SetArmedRequest(machine="sim-lathe-a7", armed=True, user="setter")
        claims = [("cutwatch-role", "engineer"), ("cutwatch-client", "lead")]
        with pytest.raises(grpc.RpcError, match="cell-a may not arm"):
            floor_pb2_grpc.FloorServiceStub(channel).SetArmed(request, metadata=claims)


def test_a_reader_may_follow_and_a_replayer_may_not_go_live(site, issue):
    with grpc.secure_channel(site.gateway.address, proof(issue("cell-a"))) as channel:
        request = gateway_pb2.SubscribeRequest(machine="sim-lathe-b1")
        assert next(gateway_pb2_grpc.GatewayServiceStub(channel).Subscribe(request)).signals_json
    with Client(site.gateway.address, issue("office")) as client:
        assert stream_all(client, "sim-lathe-1", SIGNAL)
        live = refusal(lambda: stream_all(client, "sim-lathe-1", SIGNAL, replay=False))
    assert live == Code.PERMISSION_DENIED


def test_no_certificate_another_authoritys_or_an_expired_one_opens_no_connection(site):
    ours = (site.pki / "ca/ca.crt").read_bytes()
    signer = trustme.CA.from_pem(ours, (site.pki / "ca/ca.key").read_bytes())

    def showing(authority, **validity):
        leaf = authority.issue_cert("x.test", common_name="admin", **validity)
        chain = leaf.cert_chain_pems[0].bytes()
        return grpc.ssl_channel_credentials(ours, leaf.private_key_pem.bytes(), chain)

    assert outcome(site.gateway.address, showing(signer)) == Code.OK
    expired = showing(signer, not_after=datetime.now(UTC) - timedelta(minutes=1))
    for credentials in (None, grpc.ssl_channel_credentials(ours), showing(trustme.CA()), expired):
        assert outcome(site.gateway.address, credentials) == Code.UNAVAILABLE


def test_a_token_that_is_missing_forged_or_expired_is_refused_and_never_quoted(site, issue):
    key, soon = (site.pki / "ca/token.key").read_text().strip(), datetime.now(UTC) + timedelta(1)
    tls = grpc.ssl_channel_credentials((site.pki / "ca/ca.crt").read_bytes())
    ours = jwt.Key.load(key, "HS256")
    tokens = {
        "not one of": jwt.encode({"sub": "admin", "exp": soon}, jwt.Key.load("k" * 32, "HS256")),
        "of this deployment": jwt.encode({"sub": "admin", "exp": soon}, None, "none"),
        "deployment's": jwt.encode({"sub": "admin"}, ours),
        "has expired": jwt.encode({"sub": "admin", "exp": soon - timedelta(2)}, ours),
        "not under `clients`": (issue("stranger", "--token") / "token").read_text(),
    }
    with grpc.secure_channel(site.by_token, tls) as channel:
        stub = gateway_pb2_grpc.GatewayServiceStub(channel)
        for words, token in tokens.items():
            with pytest.raises(grpc.RpcError, match=words) as refused:
                next(
                    stub.Monitor(iter([opening()]), metadata=[("authorization", f"Bearer {token}")])
                )
            assert token not in str(refused.value) + site.logs()
    assert outcome(site.by_token, tls) == outcome(site.by_token, proof(site.admin))
    assert outcome(site.by_token, tls) == Code.UNAUTHENTICATED and key not in site.logs()


def test_an_inner_service_answers_only_the_gateway(site, issue):
    address, name = site.addresses[QUALITY.name][0], "cnn-quality.cutwatch.internal"
    methods = [
        f"/{QUALITY.full_name}/JudgeQuality",
        "/cutwatch.v1.ReplicaService/Hold",
        "/cutwatch.v1.PresenceService/Attend",
    ]
    for method in methods:
        assert outcome(address, (proof(site.pki / GATEWAY), name), method) == Code.OK
        assert outcome(address, None, method) == Code.UNAVAILABLE
        for other in (site.admin, issue("gateway"), site.pki / "segmentation"):
            assert outcome(address, (proof(other), name), method) == Code.PERMISSION_DENIED
    assert outcome(site.gateway.address, proof(site.pki / QUALITY.name)) == Code.PERMISSION_DENIED
    assert outcome(site.gateway.address, proof(site.admin), methods[-1]) == Code.PERMISSION_DENIED


def test_the_health_port_tells_nothing_else(site):
    assert is_serving(site.health) and is_serving(site.health, "alive")
    assert outcome(site.health, None) == Code.UNIMPLEMENTED


def test_taking_a_client_off_the_list_ends_its_stream_even_if_a_bundle_is_broken(site, issue):
    broken = {"profiles": site.content["profiles"] | {"new": {"bundles": {"wear": "nowhere"}}}}
    with Client(site.gateway.address, issue("leaving")) as client:
        with client.stream("sim-lathe-c1") as stream:
            del site.content["clients"]["leaving"]
            replace_file(site.config, site.content | broken)
            assert refusal(stream.receive) == Code.PERMISSION_DENIED
        assert refusal(client.machines) == Code.PERMISSION_DENIED
    site.gateway.wait_for_log("nowhere is not a bundle")
    replace_file(site.config, site.content)


def test_the_commands_work_over_tls(site):
    remote = ["--gateway", site.gateway.address, "--tls", site.admin]
    (result,) = json_lines("loadtest", "--machines=2", "--warm-up=0", "--seconds=1", *remote)
    assert (result["decisions"], result["unjudged"], result["servers"]) == (20, 0, None)
    (status,) = json_lines("check", *remote, "--config", site.config, "--wait=20")
    assert [service["name"] for service in status["services"]] == list(SERVICES)
    other = cutwatch("check", *remote, "--config", site.admin / "ca.crt", "--json", check=False)
    assert (
        other.returncode == 1 and "another configuration" in json.loads(other.stdout)["problems"][0]
    )


def test_the_whole_authority_is_replaced_under_a_running_stream(site, issue):
    adapter, old_token = issue("cell-a"), issue("cell-a", "--token")
    old = proof(adapter)
    with Client(site.gateway.address, adapter) as client, client.stream("sim-lathe-a2") as stream:
        outputs = []
        for step in (1, 2, 3):
            assert f"Step {step}" in cutwatch("authority", site.pki, "--roll").stderr
            if step == 1:
                shutil.copytree(issue("cell-a"), adapter, dirs_exist_ok=True)
                token = issue("cell-a", "--token")
            # New connections, from the gateway and from the client, and an old one.
            site.running["segmentation", 0].__exit__()
            site.start("segmentation", 0, "--drain=0").wait_for_log("Loaded")
            assert stream_all(client, "sim-lathe-a1", SIGNAL)
            assert outcome(site.gateway.address, proof(adapter)) == Code.OK
            assert outcome(site.by_token, proof(token)) == Code.OK
            stream.send(SIGNAL)
            outputs += read_until(stream, 10 * step - 1)
        # Only the credentials that the SDK has read since can get it back in.
        site.gateway.process.kill()
        site.gateway = site.start(GATEWAY, 0, f"--token-port={site.by_token.split(':')[1]}")
        stream.send(SIGNAL)
        outputs += read_until(stream, 39)
    assert [decision.hop for decision in decisions(outputs)] == list(range(4, 40))
    assert all(decision.able_to_monitor for decision in decisions(outputs))
    shutil.copy(site.pki / "ca/ca.crt", old_token)
    assert outcome(site.by_token, proof(old_token)) == Code.UNAUTHENTICATED
    assert outcome(site.gateway.address, old) == Code.UNAVAILABLE


def test_up_serves_other_hosts_beside_loopback(site, tmp_path, issue):
    address = f"127.0.0.1:{free_port()}"
    options = ["--listen", address, "--tls", site.pki / GATEWAY]
    with Up(tmp_path / "log", site.config, options=options) as up:
        with Client(address, issue("office")) as remote, Client(up.gateway) as local:
            assert len(remote.machines()) == 1 < len(local.machines())
            assert stream_all(remote, "sim-lathe-1", SIGNAL)
        with Client(address) as plain, pytest.raises(UnreachableError):
            plain.machines()


def test_files_that_are_half_replaced_leave_the_earlier_ones_in_use(issue):
    first, second = issue("cell-a"), issue("cell-a")
    folder = CredentialFolder(first)
    before = folder.current()
    shutil.copy(second / "tls.key", first)
    assert folder.current() is before
    with pytest.raises(MisuseError, match="must hold ca"):
        CredentialFolder(first)
    shutil.copy(second / "tls.crt", first)
    assert folder.current().key == (second / "tls.key").read_bytes()
    assert "PRIVATE" not in repr(folder.current())


def test_a_token_may_be_saved_by_any_editor(issue):
    folder = issue("cell-a", "--token")
    token = (folder / "token").read_text()
    (folder / "token").write_text(f"{token}\r\n", "utf-8-sig")
    assert CredentialFolder(folder).current().token == token
    (folder / "token").write_text(f"token: {token}")
    with pytest.raises(MisuseError, match="nothing else") as refused:
        CredentialFolder(folder)
    assert token not in str(refused.value)


def test_mistakes_get_one_sentence(site):
    tls = ["--tls", site.pki / GATEWAY]
    mistakes = {
        "--listen and --tls together": ["gateway", "--listen=127.0.0.1:0"],
        "only for a gateway": ["segmentation", "--listen=127.0.0.1:0", "--token-port=0", *tls],
        "tls.key: No such file": ["gateway", "--listen=127.0.0.1:0", "--tls", site.pki / "ca"],
        "Cannot listen on": ["gateway", "--listen", site.gateway.address, *tls],
        "must be like": ["gateway", "--listen=50443", *tls],
        "needs --listen and --tls": ["gateway", "--replica=cnn-quality=kubernetes:x"],
    }
    wait_for(lambda: "is serving" in site.gateway.log)
    for words, arguments in mistakes.items():
        done = cutwatch("serve", *arguments, check=False)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1) and words in done.stderr
