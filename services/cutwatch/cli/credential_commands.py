"""The commands that make certificates and tokens."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

app = Typer()

PLACE = "A folder, or kubernetes:[NAMESPACE/]NAME for a Helm release's Secrets."
Days = Annotated[float, Option(min=0.0001, max=36_500, help="How long a new one is valid.")]


@app.command()
def authority(
    place: Annotated[str, Argument(help=PLACE)],
    host: Annotated[
        list[str] | None, Option(help="A name or address at which clients reach the gateway.")
    ] = None,
    client: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also keep this client's certificate there.")
    ] = None,
    days: Days = 3650,
    renew: Annotated[bool, Option("--renew", help="Renew even those that are not due.")] = False,
    roll: Annotated[
        bool, Option("--roll", help="Take the next of three steps that replace the authority.")
    ] = False,
) -> None:
    """Make a certificate authority and the services' certificates, or renew those that are due."""
    from cutwatch.authority.upkeep import Authority
    from cutwatch.authority.vaults import open_vault

    keeper = Authority(open_vault(place), place)
    if not (keeper.exists or roll):
        keeper.create()
        echo(f"Made an authority in {place}.", err=True)
    step = keeper.roll() if roll else ""
    renewed = ", ".join(keeper.renew(host or [], client or [], days, renew))
    echo(f"New certificates: {renewed or 'none were due'}. {step}".rstrip(), err=True)


@app.command()
def issue(
    name: Annotated[str, Argument(help="The client's name under `clients` in the configuration.")],
    place: Annotated[str, Option("--authority", help=PLACE)],
    out: Annotated[Path, Option(help="A new folder, to give the client.")],
    token: Annotated[bool, Option("--token", help="A token, and not a certificate.")] = False,
    days: Days = 730,
) -> None:
    """Issue the credentials of an adapter or another client."""
    from cutwatch.authority.upkeep import Authority
    from cutwatch.authority.vaults import Folders, open_vault
    from cutwatch.runtime.bundles import check_free

    check_free(out)
    files = Authority(open_vault(place), place).issue(name, days, token)
    Folders(out.parent).write(out.name, files)
    echo(f"Wrote {', '.join(files)} in {out}, for the machines of clients.{name}.", err=True)
