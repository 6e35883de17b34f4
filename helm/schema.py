"""Prints the chart's values schema. Profiles and clients follow the gateway's own models."""

import json
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, create_model
from pydantic.json_schema import GenerateJsonSchema

from cutwatch.adapters.config import AdapterFile
from cutwatch.common.settings import Settings
from cutwatch.runtime.catalog import GATEWAY, SERVICES
from cutwatch.runtime.plant import PlantFile

Object = dict[str, Any]
Objects = list[Object]
Labels = dict[str, str]
ServiceType = Literal["ClusterIP", "NodePort", "LoadBalancer"]
Port = Annotated[int, Field(ge=1, le=65535)]


def section(name: str, /, **fields: Any) -> Any:
    """Every field may be left out, and no other may be given."""
    return create_model(name, __base__=Settings, **{k: (v, None) for k, v in fields.items()})


Service = section(
    "Service",
    enabled=bool,
    replicas=NonNegativeInt | None,
    image=str,
    resources=Object,
    nodeSelector=Labels,
    tolerations=Objects,
    affinity=Object,
    topologySpreadConstraints=Objects,
    priorityClassName=str,
    podAnnotations=Labels,
    podLabels=Labels,
    env=dict[str, str | Object],
    runtime=Literal["compiled", "onnx", "torchserve"],
    threads=PositiveInt,
    disruptionBudget=section("Budget", enabled=bool, maxUnavailable=NonNegativeInt | str),
    autoscaling=section(
        "Autoscaling",
        enabled=bool,
        minReplicas=PositiveInt,
        maxReplicas=PositiveInt,
        targetCpu=str,
        metrics=Objects,
        behavior=Object,
    ),
)
AdapterName = Annotated[str, Field(pattern=r"^[a-z0-9]([a-z0-9-]{0,12}[a-z0-9])?$")]
AdapterConfig = create_model(
    "AdapterConfig",
    __base__=Settings,
    **{
        n: (f.annotation, f)
        for n, f in AdapterFile.model_fields.items()
        if n not in ("gateway", "tls", "connections")
    },
    # The adapter checks these itself, since it takes short forms that a schema would not.
    connections=(Annotated[dict[str, Object], Field(min_length=1)], ...),
)
Adapter = create_model(
    "Adapter",
    __base__=section(
        "AdapterPod",
        secret=str,
        volume=Object,
        serviceType=ServiceType,
        clientsFrom=Objects,
        **{
            n: Service.model_fields[n].annotation
            for n in (
                "image",
                "resources",
                "nodeSelector",
                "tolerations",
                "affinity",
                "podAnnotations",
                "podLabels",
            )
        },
    ),
    config=(AdapterConfig, ...),
)
Switch = section("Switch", enabled=bool, labels=Labels)
Values = section(
    "Values",
    **{name: field.annotation for name, field in PlantFile.model_fields.items()},
    **{"global": Object},
    image=section(
        "Image",
        registry=Annotated[str, Field(min_length=1)],
        tag=str,
        pullPolicy=Literal["Always", "IfNotPresent", "Never"],
        pullSecrets=list[str],
    ),
    bundles=section("Bundles", volume=Object, image=str, imagePath=str),
    store=section(
        "Store",
        postgres=section("Postgres", existingSecret=str, key=str),
        volume=Object,
        claim=section("Claim", size=str, storageClassName=str | None),
        backup=section(
            "Backup",
            volume=Object,
            schedule=str,
            keep=PositiveInt,
            restoreFrom=str,
            resources=Object,
        ),
    ),
    page=section(
        "Page",
        replicas=NonNegativeInt,
        resources=Object,
        service=section(
            "PageService", type=ServiceType, port=Port, nodePort=Port | None, annotations=Labels
        ),
    ),
    adapters=dict[AdapterName, Adapter],
    tls=section(
        "Tls",
        source=Literal["chart", "certManager", "existing"],
        hosts=list[str],
        days=Annotated[int, Field(ge=7, le=3650)],
        renewalSchedule=str,
        issuerRef=Labels,
        secrets=Labels,
    ),
    tokens=section("Tokens", enabled=bool, existingSecret=str),
    service=section(
        "PublicService",
        type=ServiceType,
        port=Port,
        tokenPort=Port,
        nodePort=Port | None,
        tokenNodePort=Port | None,
        annotations=Labels,
    ),
    discovery=Literal["endpointSlices", "dns"],
    clusterDomain=str,
    drainSeconds=NonNegativeInt,
    defaults=Service,
    services=section("Services", **dict.fromkeys([GATEWAY, *SERVICES], Service)),
    torchserve=section("TorchServe", image=str, resources=Object),
    podSecurityContext=Object,
    networkPolicy=section(
        "NetworkPolicy",
        enabled=bool,
        clientsFrom=Objects,
        pageFrom=Objects,
        metricsFrom=Objects,
        storePorts=Annotated[list[Port], Field(min_length=1)],
        apiPorts=Annotated[list[Port], Field(min_length=1)],
        gatewayEgress=Objects,
    ),
    serviceMonitor=section("ServiceMonitor", enabled=bool, labels=Labels, interval=str),
    alertRules=Switch,
    dashboard=Switch,
    loadtest=section(
        "LoadTest",
        enabled=bool,
        run=int,
        machines=PositiveInt,
        seconds=PositiveFloat,
        goalMs=PositiveFloat,
        extraArgs=list[str],
        image=str,
        resources=Object,
    ),
    jobs=section("Jobs", waitSeconds=NonNegativeInt, resources=Object),
)


class Plain(GenerateJsonSchema):
    """Helm takes its defaults from values.yaml."""

    def default_schema(self, schema: Any) -> Any:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


schema = Values.model_json_schema(schema_generator=Plain)
for named in ("clients", "adapters"):
    schema["properties"][named]["additionalProperties"] = False  # only names that fit the pattern
print(json.dumps({"$schema": "http://json-schema.org/draft-07/schema#", **schema}, indent=1))
