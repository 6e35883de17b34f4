"""Imports point downwards only."""

import ast
import sys
from pathlib import Path

import pytest

from cutwatch.runtime.catalog import SERVICES

ROOT = Path(__file__).parent.parent
SERVICE_PACKAGES = {"gateway", *(name.replace("-", "_") for name in SERVICES)}
LAYERS = [
    {"v1"},
    {"client"},
    {"recordings", "common"},
    {"simulator"},
    {"loadtest", "adapters"},
    {"demo"},
    {"runtime"},
    {"store"},
    {*SERVICE_PACKAGES, "page"},
    {"training", "authority"},
    {"cli"},
]
PACKAGES = {
    path.parent.name: path.parent
    for root in ("services", "clients")
    for path in ROOT.glob(f"{root}/cutwatch/*/__init__.py")
}


def imports_of(package):
    for file in PACKAGES[package].rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.split(".")


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_imports_only_from_below(package):
    level = next(level for level, layer in enumerate(LAYERS) if package in layer)
    used = {parts[1] for parts in imports_of(package) if parts[0] == "cutwatch"}
    assert used <= {package}.union(*LAYERS[:level])


def test_the_sdk_needs_only_grpc_protobuf_and_numpy():
    used = {parts[0] for parts in imports_of("client")} - sys.stdlib_module_names
    assert used <= {"cutwatch", "grpc", "google", "numpy"}
