"""What the chart renders, for the parts that no small cluster can run."""

import contextlib
import json
import re
import shutil
import sys
import urllib.parse
import urllib.request
from importlib.metadata import version

import pytest
import yaml

from cutwatch.adapters.config import read_config
from cutwatch.client import Client, RefusedError
from tests.conftest import BUNDLES
from tests.support.deployment import Deployment
from tests.support.kubernetes import CHART, render, run
from tests.support.processes import cutwatch, free_port, stopped_afterwards, wait_for
from tests.support.signals import lathe_signal

pytestmark = pytest.mark.cluster

PRODUCTION = yaml.safe_load((CHART / "production.yaml").read_text())
EVERYTHING = PRODUCTION | {"loadtest": {"enabled": True}}
CERT_MANAGER = {"source": "certManager", "issuerRef": {"name": "ca"}, "hosts": ["10.1.2.3"]}


def of_kind(items, kind):
    return {item["metadata"]["name"]: item for item in items if item["kind"] == kind}


def test_the_schema_and_the_versions_are_current():
    printed = run(sys.executable, CHART.parent / "schema.py").stdout
    assert printed == (CHART / "values.schema.json").read_text(), "run `make schema`"
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    tags = re.findall(r"image: \S+:(\S+)", (CHART.parents[1] / "compose.yaml").read_text())
    assert {chart["version"], chart["appVersion"], *tags} == {version("cutwatch")}


def test_both_helms_render_the_same_and_the_cluster_accepts_it(namespace, other_helm):
    items = render(EVERYTHING, f"--namespace={namespace.name}")
    theirs = render(EVERYTHING, f"--namespace={namespace.name}", helm=other_helm)
    assert sorted(map(json.dumps, items)) == sorted(map(json.dumps, theirs))
    built_in = [i for i in items if "coreos" not in i["apiVersion"] and i["kind"] != "Pod"]
    namespace.kubectl(
        "label", "namespace", namespace.name, "pod-security.kubernetes.io/warn=restricted"
    )
    options = ["--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-"]
    namespace.kubectl("apply", *options, given=yaml.safe_dump_all(built_in).encode())


def test_every_image_comes_from_the_one_registry():
    values = EVERYTHING | {"defaults": {"runtime": "torchserve"}}
    images = re.findall(r'"image": "([^"]+)"', json.dumps(render(values)))
    assert len(set(images)) == 9
    assert all(name.startswith("registry.plant.example/cutwatch/cutwatch-") for name in images)


def test_each_service_has_settings_of_its_own():
    services = PRODUCTION["services"] | {
        "segmentation": {
            "replicas": 0,
            "nodeSelector": {"a": "b"},
            "disruptionBudget": {"enabled": False},
        }
    }
    items = render(PRODUCTION | {"services": services})
    specs = {name: item["spec"] for name, item in of_kind(items, "Deployment").items()}
    assert [
        specs[f"cutwatch-{n}"].get("replicas")
        for n in ("segmentation", "gateway", "roughlstm-anomaly")
    ] == [0, 2, None]
    assert [n for n, spec in specs.items() if "nodeSelector" in spec["template"]["spec"]] == [
        "cutwatch-segmentation"
    ]
    unguarded = set(specs) - set(of_kind(items, "PodDisruptionBudget"))
    assert unguarded == {"cutwatch-segmentation", "cutwatch-page", "cutwatch-adapter-cell-c"}
    assert list(of_kind(items, "HorizontalPodAutoscaler")) == ["cutwatch-roughlstm-anomaly"]


def test_every_pod_has_a_network_policy_and_a_model_admits_only_gateways():
    items = render(EVERYTHING)
    policies = of_kind(items, "NetworkPolicy")
    pods = [
        i.get("spec", {}).get("jobTemplate", i)
        for i in items
        if i["kind"] in ("Deployment", "Job", "CronJob", "Pod")
    ]
    for pod in pods:
        labels = pod["spec"].get("template", pod)["metadata"]["labels"].items()
        assert (
            sum(
                p["spec"]["podSelector"]["matchLabels"].items() <= labels for p in policies.values()
            )
            == 1
        )
    model = policies["cutwatch-cnn-quality"]["spec"]
    ((peer,),) = (rule["from"] for rule in model["ingress"])
    assert peer == {"podSelector": policies["cutwatch-gateway"]["spec"]["podSelector"]}
    assert "egress" not in model and "Egress" in model["policyTypes"]


def test_an_adapter_gets_only_its_own_machines_and_a_config_that_it_takes(tmp_path):
    items = render(PRODUCTION)
    files = {name: item["data"] for name, item in of_kind(items, "ConfigMap").items()}
    clients = yaml.safe_load(files["cutwatch"]["cutwatch.yaml"])["clients"]
    assert clients["adapter-cell-c"] == {"write": ["mill-c1"]}
    (path := tmp_path / "adapter.yaml").write_text(files["cutwatch-adapter-cell-c"]["adapter.yaml"])
    assert read_config(path).connections["broker"].machines["mill-c1"].blocks[0].channels == [
        *"xyz"
    ]
    unguarded = {"cell-c": PRODUCTION["adapters"]["cell-c"] | {"clientsFrom": []}}
    assert "clientsFrom" in render(PRODUCTION | {"adapters": unguarded}, check=False).stderr


def test_real_machines_get_a_volume_that_outlasts_the_release():
    (claim,) = of_kind(render({"machines": {"m": "sim-lathe"}}), "PersistentVolumeClaim").values()
    assert claim["metadata"]["annotations"] == {"helm.sh/resource-policy": "keep"}
    assert not of_kind(render({}) + render(PRODUCTION), "PersistentVolumeClaim")


def test_cert_manager_is_asked_for_every_secret_that_a_pod_mounts():
    items = render(EVERYTHING | {"tls": CERT_MANAGER})
    asked = {
        item["spec"]["secretName"]: item["spec"] for item in of_kind(items, "Certificate").values()
    }
    others = json.dumps([item for item in items if item["kind"] != "Certificate"])
    assert (
        set(re.findall(r"cutwatch-[\w-]+-tls", others)) == set(asked) and "token-port" not in others
    )
    gateway = asked["cutwatch-gateway-tls"]
    assert (
        "gateway.cutwatch.internal" in gateway["dnsNames"] and "10.1.2.3" in gateway["ipAddresses"]
    )
    assert asked["cutwatch-client-chart-test-tls"]["commonName"] == "chart-test"


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"services": {"cnn": {}}}, "cnn"),
        ({"services": {"gateway": {"replica": 2}}}, "replica"),
        ({"profiles": {"mill": {"dedline_ms": 5}}}, "dedline_ms"),
        ({"profiles": {"mill": {"channels": [{"name": True, "rate_hz": 1}]}}}, "boolean"),
        ({"clients": {"a.b": {}}}, "a.b"),
        ({"machines": {"mill-1": "mill"}}, "no profile named mill"),
        ({"profiles": {"mill": {"bundles": {"anomaly": "a"}}}}, "set bundles.volume"),
        ({"tls": {"source": "certManager"}}, "needs tls.issuerRef"),
        ({"tls": {"secrets": {"gateway": "mine"}}}, "another tls.source"),
        ({"services": {"segmentation": {"enabled": False}}}, "leave it enabled"),
        ({"defaults": {"replicas": 2}}, "need PostgreSQL"),
        ({"store": {"backup": {"volume": {"emptyDir": {}}}}}, "no store to back up"),
        ({"users": {"lead": {"role": "boss"}}}, "engineer"),
    ],
)
def test_a_mistake_in_the_values_is_refused_by_name(values, words, other_helm):
    for helm in ("helm", other_helm):
        done = render(values, helm=helm, check=False)
        assert done.returncode and words in done.stderr


@pytest.mark.skipif(not shutil.which("prometheus"), reason="needs Prometheus")
def test_prometheus_has_data_for_every_panel_and_every_alert(tmp_path):
    items = render(PRODUCTION, "--namespace=plant")
    (rules,) = of_kind(items, "PrometheusRule").values()
    dashboard = json.loads(
        of_kind(items, "ConfigMap")["cutwatch-dashboard"]["data"]["cutwatch.json"]
    )
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    alerts = {rule["alert"]: rule["expr"] for rule in rules["spec"]["groups"][0]["rules"]}
    down = alerts.pop("CutwatchDown")
    queries += [re.split(r" (?:>|<|==) [\d. *]+$", expression)[0] for expression in alerts.values()]
    shutil.copytree(BUNDLES["anomaly"], candidate := tmp_path / "candidate")
    manifest = json.loads((candidate / "manifest.json").read_text())
    (candidate / "manifest.json").write_text(json.dumps(manifest | {"epsilon": 0.4999999}))
    lathe = {"simulated": True, "bundles": BUNDLES, "shadow": {"anomaly": "candidate"}}
    signal, address = lathe_signal(2), f"127.0.0.1:{free_port()}"
    signal[1500:, 0] = float("nan")

    def answer(query):
        words = urllib.parse.urlencode({"query": query.replace("$__rate_interval", "1m")})
        with contextlib.suppress(OSError):  # while it starts
            url = f"http://{address}/api/v1/query?{words}"
            return json.load(urllib.request.urlopen(url))["data"]["result"]

    with Deployment(tmp_path, {"profiles": {"lathe": lathe}, "machines": {"m": "lathe"}}) as site:
        gateway = site.start_all()
        target = {"targets": [gateway.metrics.split("/")[2]], "labels": {"namespace": "plant"}}
        scrape = {
            "job_name": "cutwatch-gateway",
            "scrape_interval": "500ms",
            "static_configs": [target],
        }
        (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules["spec"]))
        settings = {"scrape_configs": [scrape], "rule_files": ["rules.yaml"]}
        (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(settings))
        cutwatch("issue", "stranger", f"--authority={site.pki}", f"--out={tmp_path / 'stranger'}")
        with (
            Client(gateway.address, tmp_path / "stranger") as stranger,
            pytest.raises(RefusedError, match="stranger"),
        ):
            stranger.machines()
        with site.client() as client, client.stream("m") as stream:
            stream.send(signal)
            command = ["prometheus", f"--web.listen-address={address}", "--log.level=warn"]
            with stopped_afterwards(command, cwd=tmp_path):
                for query in queries:
                    wait_for(lambda query=query: answer(query), 30)
                assert not answer(down)
                stream.finish()
                list(stream.outputs())
                gateway.process.kill()
                wait_for(lambda: answer(down))
