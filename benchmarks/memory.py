"""The peak memory of a full-size cut in each service, and of reading 2 GB in each format."""

import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import soundfile
from nptdms import ChannelObject, TdmsWriter

from tests.support.large import measured, replay_full_size_cut

FILE_BYTES = 2 * 10**9
RATE_HZ = 50_000
BLOCK = np.random.default_rng(0).standard_normal((2**20, 3), np.float32)
BLOCKS = range(FILE_BYTES // BLOCK.nbytes + 1)
TABLE = pa.table(dict(zip("xyz", BLOCK.T, strict=True)))


def write_csv(path):
    with pyarrow.csv.CSVWriter(path, TABLE.schema) as writer:
        while path.stat().st_size < FILE_BYTES:
            writer.write(TABLE)


def write_parquet(path):
    with pyarrow.parquet.ParquetWriter(path, TABLE.schema, use_dictionary=False) as writer:
        for _ in BLOCKS:
            writer.write(TABLE)


def write_h5(path):
    with h5py.File(path, "w") as file:
        file["vibration"] = np.tile(BLOCK, (len(BLOCKS), 1))


def write_npy(path):
    np.save(path, np.tile(BLOCK, (len(BLOCKS), 1)))


def write_wav(path):
    soundfile.write(path, np.tile(BLOCK, (len(BLOCKS), 1)), RATE_HZ, "FLOAT")


def write_tdms(path):
    with TdmsWriter(path) as writer:
        for _ in BLOCKS:
            writer.write_segment([ChannelObject("g", n, TABLE[n].to_numpy()) for n in "xyz"])


def read_bytes_s(path):
    started = time.perf_counter()
    with path.open("rb") as file:
        while file.read(2**24):
            pass
    return time.perf_counter() - started


def main():
    print("| Work | Peak memory | Time |")
    with tempfile.TemporaryDirectory() as folder:
        _, peaks = replay_full_size_cut(Path(folder))
        for name, size in peaks.items():
            print(f"| Full-size cut: {name} | {size / 1e6:,.0f} MB | |")
        for write in (write_csv, write_parquet, write_h5, write_npy, write_wav, write_tdms):
            write(path := Path(folder, write.__name__.replace("_", ".")))
            started = time.perf_counter()
            _, size = measured("inspect", path, "--rate", RATE_HZ)
            seconds = time.perf_counter() - started
            cells = f"{size / 1e6:,.0f} MB | {seconds:.0f} s ({seconds / read_bytes_s(path):.0f}x)"
            print(f"| `inspect`, 2 GB of {path.suffix} | {cells} |", flush=True)
            path.unlink()


if __name__ == "__main__":
    main()
