"""Adds bundles to a running TorchServe, whose model store is a folder that we can write."""

import contextlib
import time
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from cutwatch.common.addresses import HOST
from cutwatch.runtime.bundles import Bundle, Manifest
from cutwatch.runtime.engines import RuntimeDownError
from cutwatch.runtime.torchserve.archive import archive_bundle, model_name

MANAGEMENT_PORT_OFFSET = 3  # as in config.properties
RETRY_PAUSE_S = 0.2
REPLY_WAIT_S = 60


class Store:
    def __init__(self, folder: Path, grpc_port: int) -> None:
        self._folder, self._port = folder, grpc_port + MANAGEMENT_PORT_OFFSET

    def add(self, bundle: Bundle[Manifest], wait_s: float) -> None:
        """The archive stays in the store, from which a restarted TorchServe loads it again."""
        name, end = model_name(bundle), time.monotonic() + wait_s
        while self._ask("GET", "/models") != HTTPStatus.OK:
            if time.monotonic() > end:
                raise RuntimeDownError(f"TorchServe does not answer at {HOST}:{self._port}")
            time.sleep(RETRY_PAUSE_S)
        self.remove(name)  # an earlier process may have left it
        archive_bundle(self._folder, bundle)
        status = self._ask("POST", f"/models?url={name}.mar&initial_workers=1&synchronous=true")
        if status != HTTPStatus.OK:
            self.remove(name)
            raise RuntimeDownError(f"TorchServe did not take {name} (status {status})")

    def remove(self, name: str) -> None:
        self._ask("DELETE", f"/models/{name}")
        (self._folder / f"{name}.mar").unlink(missing_ok=True)

    def _ask(self, method: str, path: str) -> int | None:
        with (
            contextlib.suppress(OSError, HTTPException),
            contextlib.closing(HTTPConnection(HOST, self._port, REPLY_WAIT_S)) as connection,
        ):
            connection.request(method, path)
            return connection.getresponse().status
        return None
