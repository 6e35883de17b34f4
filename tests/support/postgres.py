"""A real PostgreSQL server, in a folder of its own."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psutil
import psycopg
import pytest

from tests.support.processes import free_port, wait_for

# It refuses to run as root. Popen's own `user` forks, which can crash beside gRPC's threads.
AS_USER = ["setpriv", "--reuid=nobody", "--clear-groups"] if os.geteuid() == 0 else []


def program(name):
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default="")
    return found or pytest.skip("needs PostgreSQL's server programs")


class Postgres:
    def __init__(self, host="127.0.0.1"):
        self._host, self._port, self.password = host, free_port(), secrets.token_hex(8)
        self._programs = [program("initdb"), program("postgres")]

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp())
        (self._folder / "password").write_text(self.password)
        if AS_USER:
            shutil.chown(self._folder, "nobody")
        create = ["-Ddata", "-Ucutwatch", "-EUTF8", "--pwfile=password", "--no-sync", "--no-locale"]
        subprocess.run(
            [*AS_USER, self._programs[0], *create],
            check=True,
            capture_output=True,
            cwd=self._folder,
        )
        (self._folder / "data/pg_hba.conf").write_text("host all all all scram-sha-256\n")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        listen = ["-Ddata", "-F", "-k", "", "-h", self._host, "-p", str(self._port)]
        command = [*AS_USER, self._programs[1], *listen]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=self._folder)
        wait_for(self._answers)

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def _url(self, database):
        return f"postgresql://cutwatch:{self.password}@{self._host}:{self._port}/{database}"

    def _answers(self):
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self._url("postgres")):
            return True

    def new_database(self):
        name = f"store_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    @contextlib.contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextlib.contextmanager
    def frozen(self):
        (server := psutil.Process(self._process.pid)).suspend()
        workers = server.children()
        try:
            for worker in workers:
                worker.suspend()
            yield
        finally:
            for process in (*workers, server):
                process.resume()
