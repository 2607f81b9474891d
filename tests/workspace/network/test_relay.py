import socket
import sys
from contextlib import closing

import pytest

from tuppence.workspace.network.relay import Listener


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lets a socket choose its congestion control")
def test_what_is_sent_to_a_command_is_not_paced():
    def tell_control(client, _):
        client.sendall(client.getsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, 16))

    with (
        closing(Listener(socket.create_server(("127.0.0.1", 0)), tell_control)) as listener,
        socket.create_connection(("127.0.0.1", listener.port)) as connection,
    ):
        assert connection.recv(16).rstrip(b"\0") == b"reno"
