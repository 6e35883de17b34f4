"""The commands for the store, its labels, and the page's users."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

from cutwatch.cli.options import DEFAULT_GATEWAY, DEFAULT_STATE, Gateway, State, StoreUrl, Tls

app = Typer()

MIN_PASSWORD_CHARS = 8


@app.command()
def export_labels(
    out: Annotated[Path, Option(help="A new folder for the data set.")],
    gateway: Gateway = DEFAULT_GATEWAY,
    tls: Tls = None,
    machine: Annotated[str, Option(metavar="PATTERN", help="Only these, such as 'mill-*'.")] = "*",
    since: Annotated[datetime | None, Option(help="Only events from this local time on.")] = None,
) -> None:
    """Save the alarms and cuts that people have labelled, as a data set for `train`."""
    from cutwatch.cli import export_labels

    export_labels.run(out, gateway, tls, machine, since)


@app.command()
def backup(
    folder: Annotated[Path, Argument(help="It gets a file named by the time.")],
    state: State = DEFAULT_STATE,
    store: StoreUrl = None,
    keep: Annotated[int | None, Option(min=1, help="Then remove all but so many backups.")] = None,
) -> None:
    """Copy the store to one SQLite file, while it is in use."""
    from cutwatch.cli import backups

    backups.back_up(folder, state, store, keep)


@app.command()
def restore(
    file: Annotated[Path, Argument(help="A backup, or a folder to take the newest from.")],
    state: State = DEFAULT_STATE,
    store: StoreUrl = None,
    set_aside: Annotated[
        bool, Option("--set-aside", help="Rename a SQLite store that is damaged or too new.")
    ] = False,
) -> None:
    """Add a backup to the store. Nothing that is newer is overwritten."""
    from cutwatch.cli import backups

    backups.restore(file, state, store, set_aside)


@app.command()
def password() -> None:
    """Print the `password_hash` for a user of the page. It reads a terminal or standard input."""
    import sys

    import argon2
    import typer

    from cutwatch.client.errors import CutwatchError

    if sys.stdin.isatty():
        text = typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        text = sys.stdin.readline().rstrip("\r\n")
    if len(text) < MIN_PASSWORD_CHARS:
        raise CutwatchError(f"A password needs {MIN_PASSWORD_CHARS} characters or more.")
    echo(argon2.PasswordHasher().hash(text))
