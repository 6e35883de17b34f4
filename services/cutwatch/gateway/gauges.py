"""The gateway's state as metrics. They are read in the exporter's thread."""

from collections.abc import Callable, Iterable

from cryptography import x509
from opentelemetry.metrics import Meter, Observation

from cutwatch.client.credentials import CredentialFolder
from cutwatch.gateway.access import Doorman, expiry_s
from cutwatch.gateway.site import Site
from cutwatch.runtime.catalog import GATEWAY, services_used_by

Readings = Iterable[tuple[float, dict[str, str]]]


def observe(meter: Meter, site: Site, doorman: Doorman, tls: CredentialFolder | None) -> None:
    def add(name: str, description: str, read: Callable[[], Readings], unit: str = "") -> None:
        create = meter.create_observable_gauge
        create(f"cutwatch.{name}", [lambda _: [Observation(*r) for r in read()]], unit, description)

    def count(name: str, description: str, read: Callable[[], Readings]) -> None:
        create = meter.create_observable_counter
        create(f"cutwatch.{name}", [lambda _: [Observation(*r) for r in read()]], "", description)

    def replicas() -> Readings:
        for service in services_used_by(site.plant.profiles.values()):
            yield len(site.backends[service].working), {"service": service.name}

    def bundles() -> Readings:
        for name, profile in site.plant.profiles.items():
            for role, of_role in (("serving", profile.bundles), ("shadow", profile.shadows)):
                for kind, bundle in of_role.items():
                    yield (
                        1,
                        {"profile": name, "kind": kind, "role": role, "version": bundle.version},
                    )

    def expiries() -> Readings:
        if tls:
            ours = tls.current()
            authorities = x509.load_pem_x509_certificates(ours.authority)
            yield max(a.not_valid_after_utc for a in authorities).timestamp(), {"holder": "ca.crt"}
            yield expiry_s(ours.chain), {"holder": f"{GATEWAY}/tls.crt"}
        for name, expires_s in doorman.expiries_s.copy().items():
            if name in site.plant.clients:
                yield expires_s, {"holder": name}

    def refusals() -> Readings:
        return [(number, {"code": code}) for code, number in doorman.refusals.copy().items()]

    def one(read: Callable[[], int]) -> Callable[[], Readings]:
        return lambda: [(read(), {})]

    add("streams", "Streams that this gateway judges", one(lambda: len(site.pipelines)))
    add("streams.outdated", "Live streams on an earlier configuration", one(site.outdated_streams))
    add(
        "config.refused",
        "1 while the newest files are refused",
        one(lambda: int(bool(site.reloader.error))),
    )
    add(
        "store.away",
        "1 while events wait for the store",
        one(lambda: int(bool(site.journal.error))),
    )
    add("webhook.failing", "1 while it takes no alarm", one(lambda: int(site.webhook_fails)))
    count("store.dropped", "Events that found no room", one(lambda: site.journal.dropped))
    add("replicas", "Replicas that take work", replicas)
    add("bundle.info", "The bundles in service", bundles)
    add("credential.expiry", "When a certificate or token expires, in Unix time", expiries, "s")
    count("refusals", "Calls refused for their credentials or rights", refusals)
