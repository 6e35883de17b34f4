"""MTConnect's device description. It names the channels of a machine, and holds no samples."""

from pathlib import Path
from xml.etree import ElementTree

from cutwatch.recordings.column import Column
from cutwatch.recordings.errors import FormatError
from cutwatch.recordings.recording import Recording, Signal


def read(path: Path) -> Recording:
    root = ElementTree.parse(path).getroot()
    if not root.tag.endswith("MTConnectDevices"):
        raise FormatError("the only XML that can be read is an MTConnect device description")
    signals = {}
    for device in root.iterfind(".//{*}Device"):
        for item in device.iterfind(".//{*}DataItem[@category='SAMPLE']"):
            name = f"{device.get('name')}/{item.get('name') or item.get('id')}"
            rate_hz = float(item.get("sampleRate", 0)) or None
            unit = item.get("nativeUnits") or item.get("units", "")
            signals[name.casefold()] = Signal(name, Column(), rate_hz, unit)
    note = "This describes MTConnect devices. Their samples are in the adapters' SHDR logs."
    return Recording(path, list(signals.values()), [note])
