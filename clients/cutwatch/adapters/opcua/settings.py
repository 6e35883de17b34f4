from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from cutwatch.adapters.binary import ByteOrder, NumberType
from cutwatch.adapters.numbers import OUTPUTS
from cutwatch.adapters.settings import (
    Accepting,
    Address,
    Connection,
    ForScada,
    Inputs,
    Name,
    NamedTag,
    PolledBlocks,
)
from cutwatch.common.addresses import HOST, is_loopback, split

Security = Literal["sign-and-encrypt", "sign", "none"]
Policy = Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"]


class NodeBlocks(PolledBlocks):
    counter: Name
    at: Name | None = None
    """The one array of a list of `channels`."""
    type: NumberType = "float32"
    byte_order: ByteOrder = "DCBA"
    """These two are for a ByteString."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if isinstance(self.channels, list) != bool(self.at):
            raise ValueError("give a list of channels with `at`, or else each channel's own node")
        return self

    @property
    def nodes(self) -> list[str]:
        return [self.at] if self.at else self.addresses


class Nodes(Inputs[NamedTag]):
    blocks: list[NodeBlocks] = []
    outputs: dict[str, Name] = {}

    @field_validator("outputs")
    @classmethod
    def _check_outputs(cls, outputs: dict[str, str]) -> dict[str, str]:
        if unknown := outputs.keys() - OUTPUTS.keys():
            raise ValueError(f"there is no output {min(unknown)}; there are {', '.join(OUTPUTS)}")
        if outputs and "heartbeat" not in outputs:
            raise ValueError("name a `heartbeat`, or the PLC cannot tell that the others are old")
        return outputs


class OpcUaClient(Connection):
    module = "client"
    protocol: Literal["opcua"]
    url: str = Field(pattern=r"^opc\.tcp://[^@\s]+$")
    security: Security = "sign-and-encrypt"
    policy: Policy = "Basic256Sha256"
    identity: Path | None = None
    """A folder from `cutwatch opcua-identity`."""
    server_certificate: Path | None = None
    user: str | None = None
    password_file: Path | None = None
    poll_ms: int = Field(default=100, ge=10, le=10_000)
    machines: dict[Name, Nodes]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.security != "none" and not (self.identity and self.server_certificate):
            raise ValueError("give `identity` and `server_certificate`, or say `security: none`")
        if not urlsplit(self.url).port:
            raise ValueError("the url needs a port, which is usually 4840")
        written = [node for nodes in self.machines.values() for node in nodes.outputs.values()]
        if twice := [node for node in written if written.count(node) > 1]:
            raise ValueError(f"two outputs go to {twice[0]}")
        return self


class OpcUaServer(ForScada):
    module = "server"
    protocol: Literal["opcua-server"]
    listen: Address = f"{HOST}:4841"
    security: Security = "sign-and-encrypt"
    identity: Path | None = None
    client_certificates: list[Path] = []
    machines: dict[Name, Accepting]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.security == "none" and not is_loopback(split(self.listen)[0]):
            raise ValueError("`security: none` is for loopback alone")
        if self.security != "none" and not (self.identity and self.client_certificates):
            raise ValueError("give `identity` and `client_certificates`, or say `security: none`")
        return self
