"""The demo's configuration, and bundles trained on the simulator by `make demo-bundles`."""

from pathlib import Path

CONFIG = Path(__file__).with_name("cutwatch.yaml")
