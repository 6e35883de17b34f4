"""A bundle's graph in a TorchServe on this host."""

import logging
import weakref

import grpc
import numpy as np

from cutwatch.client.packing import Samples, pack, unpack
from cutwatch.common.addresses import HOST
from cutwatch.common.settings import ConfigError
from cutwatch.runtime.bundles import Bundle, NetworkManifest
from cutwatch.runtime.dialing import CHANNEL_OPTIONS
from cutwatch.runtime.engines import Runtime, RuntimeDownError
from cutwatch.runtime.torchserve.archive import model_name
from cutwatch.runtime.torchserve.store import Store
from cutwatch.v1.torchserve_pb2 import TorchServeRequest, TorchServeResponse

log = logging.getLogger(__name__)

PREDICTIONS = "/org.pytorch.serve.grpc.inference.InferenceAPIsService/Predictions"
START_WAIT_S = 60
REPLY_WAIT_S = 10
REQUEST_BYTES = 4 * 2**20


class RemoteGraph:
    def __init__(self, bundle: Bundle[NetworkManifest], runtime: Runtime) -> None:
        """Waits for TorchServe, which may be starting beside us."""
        self._model, self._address = model_name(bundle), f"{HOST}:{runtime.torchserve_port}"
        channel = grpc.insecure_channel(self._address, CHANNEL_OPTIONS)
        self._predict = channel.unary_unary(
            PREDICTIONS, TorchServeRequest.SerializeToString, TorchServeResponse.FromString
        )
        log.info("Waiting up to %d s for TorchServe at %s", START_WAIT_S, self._address)
        folder = runtime.torchserve_store
        if store := Store(folder, runtime.torchserve_port) if folder else None:
            store.add(bundle, START_WAIT_S)
        silence = np.zeros((1, len(bundle.manifest.inputs), bundle.manifest.window), np.float32)
        try:
            self._ask(silence, START_WAIT_S, wait_for_ready=True)
        except RuntimeDownError as error:
            raise ConfigError(
                f"{error}; start it in the folder that `cutwatch export {bundle.path}` writes."
            ) from error
        if store:
            weakref.finalize(self, store.remove, self._model).atexit = False

    def run(self, windows: Samples) -> Samples:
        step = max(1, REQUEST_BYTES // windows[0].nbytes)
        return np.concatenate(
            [self._ask(windows[n : n + step], REPLY_WAIT_S) for n in range(0, len(windows), step)]
        )

    def _ask(self, windows: Samples, timeout_s: float, wait_for_ready: bool = False) -> Samples:
        request = TorchServeRequest(model=self._model, inputs={"windows": pack(windows)})
        try:
            response = self._predict(request, timeout_s, wait_for_ready=wait_for_ready)
        except grpc.RpcError as error:
            raise RuntimeDownError(
                f"TorchServe at {self._address} does not serve {self._model} ({error.code().name})"
            ) from error
        return unpack(response.probabilities, 1).reshape(len(windows), -1)
