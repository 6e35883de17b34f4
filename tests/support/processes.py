"""Real Cutwatch processes for tests."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time

import grpc
import psutil
from grpc_health.v1 import health_pb2, health_pb2_grpc

from cutwatch.loadtest.usage import Usage
from cutwatch.runtime.catalog import GATEWAY, SERVICES

CUTWATCH = [sys.executable, "-m", "cutwatch.cli"]
OWN_SETTINGS = ("OTEL_", "CUTWATCH_CONFIG", "CUTWATCH_ST", "CUTWATCH_WEBHOOK")
_PORTS = iter(range(10_000 + os.getpid() % 100 * 200, 32_000))  # test workers start apart


def environment(extra=None):
    clean = {k: v for k, v in os.environ.items() if not k.startswith(OWN_SETTINGS)}
    return clean | (extra or {})


def cutwatch(*arguments, check=True):
    done = subprocess.run(
        [*CUTWATCH, *map(str, arguments)], capture_output=True, text=True, env=environment()
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def json_lines(*arguments):
    return [json.loads(line) for line in cutwatch(*arguments, "--json").stdout.splitlines()]


def wait_for(condition, timeout_s=60):
    end = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < end, "timed out waiting"
        time.sleep(0.02)
    return result


def free_port():
    """Below the ports that the kernel hands out, so that it is still free when it is used."""
    for port in _PORTS:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no port is free")


def is_serving(address, service=""):
    with grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)]) as channel:
        try:
            request = health_pb2.HealthCheckRequest(service=service)
            answer = health_pb2_grpc.HealthStub(channel).Check(request, timeout=2)
        except grpc.RpcError:
            return False
    return answer.status == health_pb2.HealthCheckResponse.SERVING


@contextlib.contextmanager
def stopped_afterwards(command, **options):
    """Another program in the background. It ends with all that it has started."""
    process = subprocess.Popen(command, start_new_session=True, **options)
    try:
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Running:
    """A command in the background, with its standard error in a file."""

    def __init__(self, log, *arguments, env=None):
        self._log, self.state = log, log.with_suffix(".state")
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [*CUTWATCH, *map(str, arguments)],
                stdout=subprocess.DEVNULL,
                stderr=file,
                env=environment({"CUTWATCH_STATE": str(self.state)} | (env or {})),
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(30)
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return self._log.read_text()

    def wait_for_log(self, text):
        wait_for(lambda: text in self.log or self.process.poll() is not None)
        assert text in self.log, self.log

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)


class Up(Running):
    """`cutwatch up`, once it is ready."""

    def __init__(self, log, config, env=None, options=()):
        super().__init__(log, "up", "--port=0", f"--config={config}", *options, env=env)
        self.wait_for_log("is ready")
        self.addresses = dict(re.findall(r"^  (\S+) +(\S+)$", self.log, re.MULTILINE))
        self.gateway = self.addresses["gateway"]

    def service(self, name):
        return next(child for child in self.children() if name in child.cmdline())

    def usage(self):
        return Usage({name: self.service(name).pid for name in (GATEWAY, *SERVICES)})

    @contextlib.contextmanager
    def frozen(self, name):
        process = self.service(name)
        process.suspend()
        try:
            yield
        finally:
            process.resume()
