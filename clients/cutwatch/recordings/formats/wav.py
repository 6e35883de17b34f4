"""WAV, scaled so that full scale is 1."""

import re
from pathlib import Path

import soundfile

from cutwatch.recordings.column import BLOCK_SAMPLES
from cutwatch.recordings.errors import FormatError
from cutwatch.recordings.headings import check_width, new_signal, numbered_names
from cutwatch.recordings.recording import Recording


def read(path: Path) -> Recording:
    with soundfile.SoundFile(path) as file:
        # libsndfile reads what is there, and tells only its log that the header promised more.
        if re.search(r"^data *: \d+ \(should be", file.extra_info, re.MULTILINE):
            raise FormatError("it holds fewer samples than its header says; the file is cut short")
        check_width(file.channels)
        signals = [new_signal(name, "", file.samplerate) for name in numbered_names(file.channels)]
        for block in file.blocks(BLOCK_SAMPLES // file.channels, dtype="float32", always_2d=True):
            for signal, values in zip(signals, block.T, strict=True):
                signal.values.append(values)
    return Recording(path, signals, named=False)
