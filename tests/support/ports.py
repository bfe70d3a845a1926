"""Ports for servers that must be told theirs in advance, and for addresses where none listens."""

import atexit
import socket


def reserve_port():
    """Return a port that the kernel gives to no other server or client until this process ends.

    A port that is found and then released can go to another test worker, before a server starts on
    it or while that server restarts. So a socket keeps it bound, but doesn't listen: Linux then
    refuses connections to it, and lets a server that sets SO_REUSEADDR listen there.
    """
    holder = socket.socket()
    atexit.register(holder.close)
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("", 0))  # On every address, since some servers listen on all of them.
    return holder.getsockname()[1]
