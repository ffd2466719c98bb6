"""Waitress, as `serve` runs it."""

from __future__ import annotations

import io
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.conf import settings
from waitress import create_server
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

from synth_engine import limits

# Room for the form around the files, so that the form's own message comes first.
BODY_BYTES = 2 * limits.UPLOAD_BYTES + limits.MEGABYTE
PROXY = {"trusted_proxy": "*", "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"}}
# They only wait for answers, and no account can hold more than its share of them.
THREADS = 256


def make_server(listener: socket.socket, application: Callable[..., Any]) -> Any:
    server: Any = create_server(
        application,
        sockets=[listener],
        threads=THREADS,
        connection_limit=500,
        asyncore_use_poll=True,
        max_request_body_size=BODY_BYTES,
        **(PROXY if settings.BEHIND_TLS else {}),
    )
    server.channel_class = _Channel
    return server


class _LostBody(io.BytesIO):
    def __init__(self, error: OSError) -> None:
        super().__init__()
        self.error = error

    def read(self, size: int | None = -1) -> bytes:
        raise self.error


class _BodyBuffer(OverflowableBuffer):
    """Waitress would drop the connection when its disk is full. This lets the sender be told."""

    error: OSError | None = None

    def append(self, received: bytes) -> None:
        try:
            if not self.error:
                super().append(received)
        except OSError as error:
            self.error = error

    def getfile(self) -> Any:
        return _LostBody(self.error) if self.error else super().getfile()

    def close(self) -> None:
        with suppress(OSError):
            super().close()


class _Parser(HTTPRequestParser):
    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            self.body_rcv.buf = _BodyBuffer(self.adj.inbuf_overflow)


class _Channel(HTTPChannel):
    parser_class = _Parser
