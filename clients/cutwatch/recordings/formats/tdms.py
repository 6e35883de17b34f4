"""National Instruments' TDMS."""

import logging
from pathlib import Path

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager

from cutwatch.recordings.clock import roundest
from cutwatch.recordings.errors import FormatError
from cutwatch.recordings.formats.arrays import NUMERIC
from cutwatch.recordings.headings import check_width, new_clock, new_signal
from cutwatch.recordings.recording import Recording

log_manager.set_level(logging.ERROR)  # what it warns of, we refuse


def read(path: Path) -> Recording:
    # From an open file, so that a stale .tdms_index beside it is not trusted.
    with path.open("rb") as stream, TdmsFile.open(stream) as file:
        if file.file_status.incomplete_final_segment:
            raise FormatError("its last segment is incomplete; the file is cut short")
        channels = [
            channel
            for group in file.groups()
            for channel in group.channels()
            if len(channel) and channel.dtype.kind in f"{NUMERIC}M"
        ]
        check_width(len(channels))
        names = [channel.name for channel in channels]
        signals = []
        for channel in channels:
            repeats = names.count(channel.name) > 1
            name = f"{channel.group_name}/{channel.name}" if repeats else channel.name
            step_s = channel.properties.get("wf_increment")
            # LabVIEW writes 1 for data that is no waveform.
            rate_hz = roundest(1 / step_s, 0) if step_s and step_s != 1 else None
            signal = new_signal(name, str(channel.properties.get("unit_string", "")), rate_hz)
            signals.append(new_clock(name) if channel.dtype.kind == "M" else signal)
            origin = channel[0]
            for chunk in channel.data_chunks():
                values = chunk[:]
                if channel.dtype.kind == "M":
                    values = (values - origin) / np.timedelta64(1, "s")
                signals[-1].values.append(values)
    return Recording(path, signals)
