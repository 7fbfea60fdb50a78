"""The socket that a server listens on."""

import errno
import os
import socket
from argparse import ArgumentTypeError

from django.utils.translation import gettext as _

from config.lib.errors import Refusal


def port_number(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError("a port is a number from 0 to 65535")
    return int(text)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refusal(_("Port %d is in use. Choose another with --port.") % port) from error
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise Refusal(
            _("Cannot listen on %(host)s: %(cause)s") % {"host": f"{host}:{port}", "cause": cause}
        ) from error
    # Accepted sockets inherit this. Without it, each reply waits 40 ms for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
