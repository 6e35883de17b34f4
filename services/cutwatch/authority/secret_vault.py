"""A vault of Kubernetes Secrets, each named PREFIX-NAME-tls."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from cutwatch.authority.vaults import Files
from cutwatch.common.settings import ConfigError
from cutwatch.runtime.cluster import API_ERRORS, REPLY_WAIT_S, cause_of, core_api, locate

MANAGER = "cutwatch-authority"


class Secrets:
    def __init__(self, place: str) -> None:
        self._namespace, self._prefix = locate(place)
        self._api = core_api()
        self._versions: dict[str, str] = {}

    def read(self, name: str) -> Files:
        with self._named(name, "read") as secret_name:
            try:
                secret = self._api.read_namespaced_secret(
                    secret_name, self._namespace, _request_timeout=REPLY_WAIT_S
                )
            except API_ERRORS as error:
                if getattr(error, "status", None) == HTTPStatus.NOT_FOUND:
                    return {}
                raise
        self._versions[name] = secret.metadata.resource_version
        return {file: base64.b64decode(content) for file, content in (secret.data or {}).items()}

    def write(self, name: str, files: Files) -> None:
        """By server-side apply, the one way to create an object that RBAC can limit to its name."""
        with self._named(name, "write") as secret_name:
            labels = {"app.kubernetes.io/managed-by": MANAGER, "cutwatch/vault": self._prefix}
            metadata = {"name": secret_name, "labels": labels}
            if name in self._versions:  # so that of two runs at once, one fails
                metadata["resourceVersion"] = self._versions.pop(name)
            data = {file: base64.b64encode(content).decode() for file, content in files.items()}
            self._api.patch_namespaced_secret(
                secret_name,
                self._namespace,
                {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data},
                field_manager=MANAGER,
                force=True,
                _content_type="application/apply-patch+yaml",
                _request_timeout=REPLY_WAIT_S,
            )

    @contextmanager
    def _named(self, name: str, verb: str) -> Iterator[str]:
        secret_name = f"{self._prefix}-{name}-tls"
        try:
            yield secret_name
        except API_ERRORS as error:
            where = f"{self._namespace}/{secret_name}"
            raise ConfigError(f"Cannot {verb} Secret {where}: {cause_of(error)}.") from None
