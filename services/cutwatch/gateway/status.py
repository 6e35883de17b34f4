"""What the gateway tells about itself."""

from cutwatch.gateway.opening import profile_channels
from cutwatch.gateway.site import Site
from cutwatch.runtime.catalog import services_used_by
from cutwatch.runtime.plant import Plant
from cutwatch.runtime.rights import Rights
from cutwatch.v1 import gateway_pb2 as pb


def machines_for(plant: Plant, rights: Rights) -> pb.ListMachinesResponse:
    """Where a client has only part of a family, that part is listed by the client's name for it."""
    given = Rights(write=rights.machines)
    whole = [name for name in plant.machines if given.allow("write", name)]
    parts = [] if "*" in given.write else given.write
    response = pb.ListMachinesResponse()
    for name in dict.fromkeys([*whole, *parts]):
        if profile := plant.profile_of(name):
            response.machines.add(
                name=name,
                profile=profile.name,
                channels=profile_channels(profile),
                simulated=profile.settings.simulated,
            )
    return response


def status_of(site: Site) -> pb.GetStatusResponse:
    plant = site.plant
    status = pb.GetStatusResponse(
        config_sha256=plant.file_sha256,
        config_error=site.reloader.error,
        gateways=1 + len(site.peers.others),
        streams=len(site.pipelines),
        outdated_streams=site.outdated_streams(),
        store_error=site.journal.error,
        store_backlog_bytes=site.journal.backlog_bytes,
    )
    for name, profile in plant.profiles.items():
        status.profiles.add(
            name=name,
            bundles={kind: bundle.version for kind, bundle in profile.bundles.items()},
            shadows={kind: bundle.version for kind, bundle in profile.shadows.items()},
        )
    for service in services_used_by(plant.profiles.values()):
        entry, replicas = status.services.add(name=service.name), site.backends[service]
        for link in replicas.links:
            takes_work = link in replicas.working
            entry.replicas.add(address=link.address, takes_work=takes_work, jobs=link.jobs)
    return status
