import sys

import pytest

from faceward.api.listening import WAITING_CONNECTIONS, share_open_files
from tools.stress import floods
from tools.stress.rig import Site

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="descriptors are read from /proc")


def test_connections_without_a_key_are_bounded_on_every_port_while_doors_are_answered(tmp_path):
    with Site(tmp_path) as site:
        floods.keyless_connections(site, WAITING_CONNECTIONS + 100, WAITING_CONNECTIONS // 2 + 100)


def test_grpc_calls_without_a_key_fill_neither_the_log_nor_the_memory(tmp_path):
    with Site(tmp_path) as site:
        floods.keyless_calls(site, at_once=1_500, rounds=1)  # more than gRPC lets wait


def test_held_grpc_connections_without_a_key_are_closed_while_doors_are_answered(tmp_path):
    with Site(tmp_path) as site:
        floods.held_grpc_connections(site, share_open_files().keyless_grpc * 5 // 4 + 100)


def test_doors_are_answered_beside_long_lists(tmp_path):
    with Site(tmp_path) as site:
        floods.long_lists(site, people=5_000)
