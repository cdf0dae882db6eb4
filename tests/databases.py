"""The three engines behind one interface, with a PostgreSQL server of our own."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import psycopg

DIALECTS = ["duckdb", "sqlite", "postgres"]


def postgres_programs():
    """Return the folder of PostgreSQL's server programs, or None."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


@contextmanager
def postgres_server(programs):
    """Run a server in a temporary folder, on loopback, and yield a connection to it."""
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        if user:
            shutil.chown(folder, user)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -F"
        run("pg_ctl", "-w", "-o", options, "-l", f"{folder}/log", "start")
        try:
            address = {"host": "127.0.0.1", "port": port, "user": "tester", "dbname": "postgres"}
            with psycopg.connect(**address, autocommit=True) as connection:
                yield connection
        finally:
            run("pg_ctl", "-w", "-m", "immediate", "stop")


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


# The types that pandas' to_sql chooses, by the kind of the dtype.
POSTGRES_TYPES = {"i": "BIGINT", "f": "DOUBLE PRECISION", "b": "BOOLEAN", "M": "TIMESTAMP"}


class Database:
    def __init__(self, dialect, connection=None):
        self.dialect = dialect
        self.connection = connection or {"duckdb": duckdb, "sqlite": sqlite3}[dialect].connect(
            ":memory:"
        )

    def load(self, frame, name="rows"):
        self.connection.execute(f"DROP TABLE IF EXISTS {_quoted(name)}")
        if self.dialect == "sqlite":
            frame.to_sql(name, self.connection, index=False)
        elif self.dialect == "duckdb":
            texts = [column for column in frame if frame[column].dtype.kind == "O"]
            self.connection.register("frame", frame.astype(dict.fromkeys(texts, object)))
            self.connection.execute(f"CREATE TABLE {_quoted(name)} AS SELECT * FROM frame")
        else:
            types = [
                f"{_quoted(c)} {POSTGRES_TYPES.get(frame[c].dtype.kind, 'TEXT')}" for c in frame
            ]
            with self.connection.transaction():  # COPY keeps the rows' order in a new table
                self.connection.execute(f"CREATE TABLE {_quoted(name)} ({', '.join(types)})")
                with self.connection.cursor().copy(f"COPY {_quoted(name)} FROM STDIN") as copy:
                    for row in frame.astype(object).where(frame.notna(), None).to_numpy():
                        copy.write_row(row.tolist())

    def read(self, query):
        cursor = self.connection.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[part[0] for part in cursor.description])
