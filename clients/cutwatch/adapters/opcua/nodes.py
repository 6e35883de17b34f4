"""Reading and writing the nodes that a config names."""

from collections.abc import Sequence
from typing import Any

from asyncua import Client, ua

from cutwatch.adapters.numbers import OUTPUTS, TEXT, WRITTEN_LAST, Numbers
from cutwatch.adapters.troubles import WiringError

TYPES = ua.VariantType
# The highest whole number that each type holds.
HIGHEST = {
    TYPES.Boolean: 1,
    TYPES.SByte: 2**7 - 1,
    TYPES.Byte: 2**8 - 1,
    TYPES.Int16: 2**15 - 1,
    TYPES.UInt16: 2**16 - 1,
    TYPES.Float: 2**24,
    **dict.fromkeys([TYPES.Int32, TYPES.UInt32, TYPES.Int64, TYPES.UInt64, TYPES.Double], 2**31),
}
CASTS: dict[Any, Any] = {
    TYPES.Boolean: bool,
    TYPES.Float: float,
    TYPES.Double: float,
    TYPES.String: str,
}


def node_id(text: str, namespaces: Sequence[str]) -> ua.NodeId:
    """`nsu=URI;` stands for the index that the namespace has on this connection."""
    plain = text
    if text.startswith("nsu="):
        uri, _, rest = text.removeprefix("nsu=").partition(";")
        if uri not in namespaces:
            raise WiringError(f"the server has no namespace {uri}; it has {', '.join(namespaces)}")
        plain = f"ns={namespaces.index(uri)};{rest}"
    try:
        return ua.NodeId.from_string(plain)
    except ua.UaError:
        raise WiringError(f"{text} is not a node id, such as ns=3;s=Name") from None


def variant(value: int | str, kind: ua.VariantType) -> ua.Variant:
    return ua.Variant(CASTS.get(kind, int)(value), kind)


def value_of(node: object, result: ua.DataValue) -> Any:
    """A value that the server is unsure of is not used."""
    if result.StatusCode and not result.StatusCode.is_good():
        raise WiringError(f"reading {node} gives {result.StatusCode.name}")
    value = result.Value and result.Value.Value
    return value.Text if isinstance(value, ua.LocalizedText) else value


class Session:
    def __init__(self, client: Client, namespaces: Sequence[str]) -> None:
        self.client, self._namespaces = client, namespaces

    def id_of(self, node: str) -> ua.NodeId:
        return node_id(node, self._namespaces)

    def wanted(self, node: str, span: range | None = None) -> ua.ReadValueId:
        wanted = ua.ReadValueId(NodeId=self.id_of(node), AttributeId=ua.AttributeIds.Value)
        if span:
            wanted.IndexRange = f"{span[0]}:{span[-1]}" if len(span) > 1 else str(span[0])
        return wanted

    async def read(self, wanted: list[ua.ReadValueId]) -> Any:
        return await self.client.uaclient.read(ua.ReadParameters(NodesToRead=wanted))


class Outputs:
    def __init__(self, session: Session, nodes: dict[str, str]) -> None:
        self._session, self._nodes = session, nodes
        self._ids = {name: session.id_of(node) for name, node in nodes.items()}
        self._types: dict[str, ua.VariantType] = {}

    async def learn_types(self) -> None:
        """A PLC takes a value only in its node's own type."""
        for name, text in self._nodes.items():
            node = self._session.client.get_node(self._ids[name])
            try:
                self._types[name] = kind = await node.read_data_type_as_variant_type()
                access = await node.get_user_access_level()
            except ua.UaStatusCodeError as error:
                raise WiringError(
                    f"reading {text} gives {ua.StatusCode(error.code).name}"
                ) from None
            if ua.AccessLevel.CurrentWrite not in access:
                raise WiringError(f"this user may not write {text}")
            fits = (
                kind == TYPES.String
                if OUTPUTS[name] == TEXT
                else HIGHEST.get(kind, 0) >= OUTPUTS[name]
            )
            if not fits:
                needed = "text" if OUTPUTS[name] == TEXT else f"numbers up to {OUTPUTS[name]}"
                raise WiringError(f"{text} is of type {kind.name}, but {name} needs {needed}")

    async def write(self, numbers: Numbers) -> None:
        for is_last in (False, True):
            if names := [name for name in self._nodes if (name in WRITTEN_LAST) == is_last]:
                await self._write(names, numbers)

    async def _write(self, names: list[str], numbers: Numbers) -> None:
        # With no status and no time, which many PLCs refuse.
        values = [ua.DataValue(variant(numbers[name], self._types[name]), None) for name in names]
        ids = [self._ids[name] for name in names]
        results = await self._session.client.uaclient.write_attributes(
            ids, values, ua.AttributeIds.Value
        )
        for name, result in zip(names, results, strict=True):
            if not result.is_good():
                raise WiringError(f"writing {self._nodes[name]} gives {result.name}")
