"""Programs that we did not write, on loopback."""

import contextlib
import json
import queue
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.support.processes import free_port, wait_for

PEERS = Path(__file__).parent.parent / "peers"
PLACES = "/usr/sbin:/usr/local/sbin:" + str(PEERS.parent.parent / "build/grpcurl/bin")


def program(name):
    if not (found := shutil.which(name) or shutil.which(name, path=PLACES)):
        pytest.skip(f"install {name}")
    return found


def node_modules():
    if not (PEERS / "node_modules").exists():
        pytest.skip("install Node.js, and run `make test`")
    return PEERS / "node_modules"


def is_listening(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


class PeerError(Exception):
    pass


class Peer:
    """A script of tests/peers, whose methods are called by name."""

    def __init__(self, script):
        node_modules()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen(["node", PEERS / script], text=True, **pipes)
        self._turn = threading.Lock()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        with self._turn:
            self._process.kill()
            self._process.communicate()

    def __call__(self, *call):
        with self._turn:
            print(json.dumps(call, default=str), file=self._process.stdin, flush=True)
            answer = json.loads(self._process.stdout.readline())
        if "error" in answer:
            raise PeerError(answer["error"])
        return answer["result"]


class Mosquitto:
    def __init__(self, folder, *lines):
        self.port, self._config = free_port(), folder / "mosquitto.conf"
        self.address = f"127.0.0.1:{self.port}"
        own = [f"listener {self.port} 127.0.0.1", "allow_anonymous true", "set_tcp_nodelay true"]
        # As root it would change to a user who cannot read the test's files.
        self._config.write_text("\n".join([*own, "user root", "log_dest none", *lines, ""]))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self._process = subprocess.Popen([program("mosquitto"), "-c", self._config])
        wait_for(lambda: is_listening(self.port))

    def kill(self):
        self._process.kill()
        self._process.wait()

    def publish(self, topic, message, *options):
        where = ["-h", "127.0.0.1", "-p", str(self.port), "-q", "1", "-t", topic]
        subprocess.run([program("mosquitto_pub"), *where, "-m", message, *options], check=True)

    @contextlib.contextmanager
    def client(self, *topics):
        """It reconnects by itself. Its `heard` has each message's topic and payload."""
        client, subscribed = Client(CallbackAPIVersion.VERSION2), queue.Queue()
        client.heard = []
        client.on_connect = lambda *_: client.subscribe([(t, 1) for t in topics or ["none"]])
        client.on_subscribe = lambda *_: subscribed.put(True)
        client.on_message = lambda _, __, m: client.heard.append((m.topic, m.payload))
        client.reconnect_delay_set(0.05, 0.05)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        subscribed.get(timeout=30)
        try:
            yield client
        finally:
            client.disconnect()
            client.loop_stop()
