"""The Kubernetes API: connecting to it, and watching a Service's EndpointSlices."""

import asyncio
import contextlib
import logging
import os
import threading
import time
from collections.abc import AsyncIterator, Callable
from functools import cache
from pathlib import Path
from typing import Any

from cutwatch.common.addresses import KUBERNETES, joined
from cutwatch.common.settings import ConfigError
from cutwatch.common.tls import client_context

try:
    from kubernetes import client, config, watch
    from urllib3.exceptions import HTTPError
except ModuleNotFoundError as missing:
    raise ConfigError(
        "Kubernetes needs the `cluster` extra: pip install '.[cluster]'."
    ) from missing

log = logging.getLogger(__name__)

OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
PORT_NAME = "grpc"
WATCH_S = 60
REPLY_WAIT_S = 10
RETRY_PAUSE_S = 2
API_ERRORS = (client.ApiException, HTTPError)


@cache
def _default_namespace() -> str:
    """Also signs in: as the pod in a cluster, and else as kubectl would."""
    try:
        if "KUBERNETES_SERVICE_HOST" in os.environ:
            config.load_incluster_config()
            return OWN_NAMESPACE.read_text()
        config.load_kube_config()
        return str(config.list_kube_config_contexts()[1]["context"].get("namespace", "default"))
    except config.ConfigException as error:
        raise ConfigError(f"Cannot sign in to Kubernetes: {str(error).rstrip('.')}.") from error


def locate(place: str) -> tuple[str, str]:
    """The namespace and name in `kubernetes:[NAMESPACE/]NAME`. Call it before using the API."""
    default = _default_namespace()
    namespace, _, name = place.removeprefix(KUBERNETES).rpartition("/")
    return namespace or default, name


def _connection() -> Any:
    api: Any = client.ApiClient()
    if api.configuration.verify_ssl:
        context = client_context(api.configuration.ssl_ca_cert)
        api.rest_client.pool_manager.connection_pool_kw["ssl_context"] = context
    return api


def core_api() -> Any:
    return client.CoreV1Api(_connection())


def cause_of(error: Exception) -> str:
    """Without the response's body, which may quote what was sent."""
    if isinstance(error, client.ApiException):
        return f"{error.status} {error.reason}"
    return "its API does not answer"


async def watch_endpoints(place: str) -> AsyncIterator[set[str]]:
    """Every pod of a Service, ready or not: its own word on that comes sooner than a probe's."""
    namespace, service = locate(place)
    loop, changes = asyncio.get_running_loop(), asyncio.Queue[set[str]]()

    def publish(addresses: set[str]) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(changes.put_nowait, addresses)

    def keep_watching() -> None:
        while True:
            try:
                _watch(namespace, service, publish)
            except Exception as error:  # the last list stands, whatever went wrong
                log.warning("Cannot watch %s in Kubernetes: %s", service, cause_of(error))
                time.sleep(RETRY_PAUSE_S)

    threading.Thread(target=keep_watching, daemon=True).start()
    while True:
        yield await changes.get()


def _watch(namespace: str, service: str, publish: Callable[[set[str]], None]) -> None:
    """Lists, then follows for a while. Each round starts anew, so no lost event lasts."""
    list_slices: Any = client.DiscoveryV1Api(_connection()).list_namespaced_endpoint_slice
    chosen = {"namespace": namespace, "label_selector": f"kubernetes.io/service-name={service}"}
    listed = list_slices(**chosen, _request_timeout=REPLY_WAIT_S)
    slices = {item.metadata.name: _addresses_in(item) for item in listed.items}
    publish(set().union(*slices.values()))
    for event in watch.Watch().stream(
        list_slices,
        **chosen,
        resource_version=listed.metadata.resource_version,
        timeout_seconds=WATCH_S,
        _request_timeout=WATCH_S + REPLY_WAIT_S,
    ):
        item, gone = event["object"], event["type"] == "DELETED"
        slices[item.metadata.name] = set() if gone else _addresses_in(item)
        publish(set().union(*slices.values()))


def _addresses_in(item: Any) -> set[str]:
    return {
        joined(endpoint.addresses[0], port.port)
        for endpoint in item.endpoints or ()
        for port in item.ports or ()
        if port.name == PORT_NAME and not endpoint.conditions.terminating
    }
