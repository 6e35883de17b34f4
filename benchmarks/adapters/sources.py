"""An adapter's connections for each waveform source."""

from tests.support.adapters import LATHE
from tests.support.processes import free_port

WRITTEN = ("heartbeat", "status", "reason", "able_to_monitor", "alarm", "wear", "report_status")


def sources(names, samples, folder, broker):
    """Where a protocol can write results too, it does."""

    slots = 32 if samples < 100 else 4 if samples == 100 else 1  # Modbus has few registers

    def shared(wiring, **connection):
        return {"all": connection | {"machines": {name: wiring(name) for name in names}}}

    def each(connection, wiring):
        return {name: connection(name) | {"machines": {name: wiring}} for name in names}

    def modbus():
        blocks = {
            "channels": LATHE,
            "at": 100,
            "counter": 99,
            "samples": samples,
            "slots": slots,
            "type": "float32",
        }
        return each(
            lambda _: {"protocol": "modbus", "address": f"127.0.0.1:{free_port()}"},
            {"blocks": [blocks], "outputs": 0},
        )

    def mqtt(form):
        def wiring(name):
            return {
                "blocks": [{"channels": LATHE, "at": name, "format": form}],
                "outputs": f"out/{name}",
            }

        return shared(wiring, protocol="mqtt", address=broker.address)

    def nodes(name):
        blocks = {"channels": LATHE, "at": f"ns=2;s={name}", "counter": f"ns=2;s={name}.n"}
        outputs = {output: f"ns=2;s={name}.{output}" for output in WRITTEN}
        return {"blocks": [blocks | {"samples": samples, "slots": slots}], "outputs": outputs}

    def metrics(name):
        source, ours = {"group": "g", "node": name}, {"group": "results", "node": name}
        return {"source": source, "blocks": [{"channels": LATHE, "counter": "n"}], "outputs": ours}

    def files(form):
        return each(
            lambda name: {
                "protocol": "file",
                "path": str(folder / f"{name}.{form}"),
                "format": form,
            },
            {"blocks": [{"channels": LATHE}]},
        )

    series = {"series": {channel: channel for channel in LATHE}}
    keys = {
        "identity": str(folder / "adapter"),
        "server_certificate": str(folder / "plc/certificate.der"),
    }
    return {
        "OPC UA, encrypted": shared(
            nodes, protocol="opcua", url=f"opc.tcp://127.0.0.1:{free_port()}", **keys
        ),
        "Modbus, float32": modbus(),
        "MQTT, JSON": mqtt("json"),
        "MQTT, packed": mqtt("packed"),
        "Sparkplug B": shared(metrics, protocol="sparkplug", address=broker.address),
        "SHDR": each(lambda _: {"protocol": "shdr", "address": f"127.0.0.1:{free_port()}"}, series),
        "MTConnect agent": each(
            lambda _: {"protocol": "mtconnect", "url": f"http://127.0.0.1:{free_port()}"}, series
        ),
        "File, CSV": files("text"),
        "File, packed": files("packed"),
    }
