"""The entry point. Commands import what they need only when they run."""

import os
import sys

import typer

from cutwatch.cli import (
    adapter_commands,
    client_commands,
    credential_commands,
    data_commands,
    floor_commands,
    serving_commands,
)

app = typer.Typer(
    help="Live verdicts on part quality, tool wear and anomalies from CNC sensor signals.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(serving_commands.app)
app.add_typer(client_commands.app)
app.add_typer(adapter_commands.app)
app.add_typer(data_commands.app)
app.add_typer(floor_commands.app)
app.add_typer(credential_commands.app)


def main() -> None:
    # gRPC's core logs in its own form what we report in ours.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        app(prog_name="cutwatch")
    except Exception as raised:
        from cutwatch.client.errors import CutwatchError, first_of

        error = first_of(raised)
        if isinstance(error, CutwatchError):
            sys.exit(f"Error: {error}")
        if isinstance(error, OSError) and error.filename:
            sys.exit(f"Error: {error.filename}: {error.strerror}.")
        raise
