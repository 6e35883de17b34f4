"""A folder that TorchServe can serve: an archive for each bundle, and its settings."""

import json
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from zipfile import ZipFile

from cutwatch.common.settings import ConfigError
from cutwatch.runtime.bundles import Bundle, Manifest, NetworkManifest, check_free

HERE = Path(__file__).parent
HANDLER = "cutwatch_handler.py"


def model_name(bundle: Bundle[Manifest]) -> str:
    """With the version in it, so that TorchServe can never answer with other weights."""
    return f"{bundle.manifest.kind}-{bundle.version}"


def write_store(folder: Path, bundles: Sequence[Bundle[Manifest]]) -> list[Path]:
    for bundle in bundles:
        if not isinstance(bundle.manifest, NetworkManifest):
            raise ConfigError(f"{bundle.path} judges wear; export takes quality and anomaly.")
    check_free(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("config.properties", "log4j2.xml"):
        shutil.copyfile(HERE / name, folder / name)
    distinct = {bundle.version: bundle for bundle in bundles}
    return [archive_bundle(folder, bundle) for bundle in distinct.values()]


def archive_bundle(folder: Path, bundle: Bundle[Manifest]) -> Path:
    files = {HANDLER: (HERE / "handler.py").read_bytes(), "model.onnx": bundle.read_weights()}
    return write_archive(folder, model_name(bundle), files)


def write_archive(folder: Path, name: str, files: Mapping[str, bytes]) -> Path:
    model = {"modelName": name, "modelVersion": "1.0", "handler": HANDLER}
    manifest = {"runtime": "python", "archiverVersion": "0.12.0", "model": model}
    manifest["createdOn"] = time.strftime("%d/%m/%Y %H:%M:%S")
    with ZipFile(path := folder / f"{name}.mar", "x") as archive:
        archive.writestr("MAR-INF/MANIFEST.json", json.dumps(manifest))
        for file, content in files.items():
            archive.writestr(file, content)
    return path
