"""A PLC whose OPC UA server is node-opcua."""

from cutwatch.adapters.numbers import FLAG, LONG, OUTPUTS, TEXT
from tests.support.peers import Peer
from tests.support.processes import cutwatch, free_port

SLOTS = 32
TYPES = {FLAG: ["Boolean", False], LONG: ["Int32", 0], TEXT: ["String", ""]}
COMMANDS = ["acknowledge", "report_taken", "tool_replaced", "test_alarm"]
PASSWORD = "the cell's ünique one"


def node(name):
    return f"nsu=urn:plc;s={name}"


class Plc:
    def __init__(self, folder, channels, samples):
        self._folder, self._port, self._size = folder, free_port(), len(channels) * samples
        cutwatch("opcua-identity", folder / "adapter")
        (folder / "password").write_text(f"{PASSWORD}\r\n")
        self.blocks = {"channels": channels, "at": node("ring"), "counter": node("counter")}
        self.blocks |= {"samples": samples, "slots": SLOTS}
        self.peer = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        peer, ours = Peer("opcua.js"), self._folder / "adapter/certificate.der"
        self._certificate = peer("listen", self._port, self._folder / "plc", ours, PASSWORD)
        nodes = {name: TYPES.get(highest, ["Int16", 0]) for name, highest in OUTPUTS.items()}
        nodes |= dict.fromkeys(COMMANDS, TYPES[FLAG])
        nodes |= {"tool": ["Int16", 7], "part": ["String", "4711"], "state": ["Byte", 2]}
        nodes |= {"ring": ["Float", [0] * self._size * SLOTS], "counter": ["Int16", 0]}
        peer("add", nodes)
        peer("start")
        self.peer = peer

    def stop(self):
        peer, self.peer = self.peer, None
        if peer:
            peer.kill()

    def connection(self, machines):
        return {
            "protocol": "opcua",
            "url": f"opc.tcp://127.0.0.1:{self._port}",
            "identity": str(self._folder / "adapter"),
            "server_certificate": self._certificate,
            "user": "cell",
            "password_file": str(self._folder / "password"),
            "machines": machines,
        }

    def send(self, number, rows):
        """Its counter is an INT, which wraps to below zero."""
        if peer := self.peer:
            counter, start = (number + 2**15) % 2**16 - 2**15, number % SLOTS * self._size
            try:
                peer("block", "ring", start, rows.ravel().tolist(), "counter", counter)
            except ValueError:
                assert self.peer is not peer

    def __getitem__(self, name):
        return self.peer("get", [name])[name]

    def __setitem__(self, name, value):
        self.peer("set", {name: value})
