"""Servers on either database for the benchmarks of size, and what they are timed against."""

import contextlib
import multiprocessing
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import psycopg

from benchmarks.tables import timed
from faceward.app.admin.store import open_database
from faceward.demo.scratch_server import ScratchServer
from faceward.settings import Settings
from faceward_storage.encryption import master_key
from faceward_storage.galleries import collections
from tools.testbed.data import MODELS
from tools.testbed.ports import free_port
from tools.testbed.postgresql import Cluster


@contextlib.contextmanager
def site(postgresql=False, **settings):
    """A running server with default settings and no data."""
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if postgresql:
            master_key.create(home / "given.key")
            database = stack.enter_context(Cluster()).new_database()
            settings |= {"database": database, "master_key_file": home / "given.key"}
        yield stack.enter_context(ScratchServer(home, models=MODELS, **settings))


@contextlib.contextmanager
def stored(server, name):
    """The server's database, and the ID of a collection in it."""
    opened = open_database(Settings.load(**server.settings), create=False)
    with contextlib.closing(opened) as database:
        with database.read() as session:
            [record] = [each for each in collections.changed(session, 0) if each.name == name]
        yield database, record.id


def bare_connection(server, file="faceward.db"):
    """With the driver alone, and as durable as the server's own."""
    if url := server.settings.get("database"):
        return contextlib.closing(psycopg.connect(url))
    connection = sqlite3.connect(server.home / file)
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
    return contextlib.closing(connection)


def serve_nothing(address):
    server = grpc.server(ThreadPoolExecutor(8))
    methods = {"Nothing": grpc.unary_unary_rpc_method_handler(lambda *_: b"")}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Empty", methods)])
    server.add_insecure_port(address)
    server.start()
    server.wait_for_termination(600)


@contextlib.contextmanager
def empty_call():
    address = f"127.0.0.1:{free_port()}"
    process = multiprocessing.get_context("spawn").Process(target=serve_nothing, args=[address])
    process.start()
    try:
        with grpc.insecure_channel(address) as channel:
            call = channel.unary_unary("/Empty/Nothing")
            call(b"", timeout=60, wait_for_ready=True)
            yield call
    finally:
        process.kill()


def median_time(call, inputs):
    return np.median([timed(call, each) for each in inputs])
