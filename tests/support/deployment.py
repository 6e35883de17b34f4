"""Services started one by one, with mutual TLS between them, as on several hosts."""

import urllib.request
from contextlib import ExitStack

import yaml
from prometheus_client.parser import text_string_to_metric_families

from cutwatch.authority.upkeep import Authority
from cutwatch.authority.vaults import Folders
from cutwatch.client import Client
from cutwatch.runtime.catalog import GATEWAY, SERVICES
from tests.support.processes import Running, free_port

ADMIN = {"write": ["*"], "status": True}


def metric(url, name, **labels):
    """The sum of the samples that have these labels."""
    text = urllib.request.urlopen(url).read().decode()
    samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def replace_file(path, content):
    (draft := path.with_suffix(".new")).write_text(yaml.safe_dump(content))
    draft.replace(path)


def new_address():
    return f"127.0.0.1:{free_port()}"


class Deployment(ExitStack):
    def __init__(self, folder, content):
        super().__init__()
        self.folder, self.pki, self.config = folder, folder / "pki", folder / "cutwatch.yaml"
        self.content = content | {"clients": {"admin": ADMIN, **content.get("clients", {})}}
        replace_file(self.config, self.content)
        authority = Authority(Folders(self.pki), "pki")
        authority.create()
        list(authority.renew([], ["admin"], days=1, forced=False))
        self.admin = self.pki / "client-admin"
        self.addresses = {name: [new_address()] for name in (GATEWAY, *SERVICES)}
        self.running = {}

    def start(self, name, place=0, *options):
        address = self.addresses[name][place]
        arguments = ["serve", name, f"--listen={address}", f"--tls={self.pki / name}", *options]
        metrics = new_address()
        if name == GATEWAY:
            arguments += [f"--config={self.config}", f"--metrics-port={metrics.split(':')[1]}"]
            arguments += [f"--replica={n}={a}" for n, each in self.addresses.items() for a in each]
        running = self.enter_context(Running(self.folder / f"{name}-{place}.log", *arguments))
        running.address, running.metrics = address, f"http://{metrics}/metrics"
        self.running[name, place] = running
        return running

    def start_all(self, *gateway_options):
        for name in SERVICES:
            self.start(name)
        (gateway := self.start(GATEWAY, 0, *gateway_options)).wait_for_log("is serving")
        return gateway

    def client(self, place=0):
        return Client(self.addresses[GATEWAY][place], self.admin)

    def logs(self):
        return "".join(log.read_text() for log in self.folder.glob("*.log"))
