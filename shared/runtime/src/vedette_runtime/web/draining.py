"""Stopping without cutting off a connection whose request is still on its way.

granian closes such a connection, and a proxy cannot tell whether its POST was stored. So the
kernel first ignores new ones for a moment. Their second attempt is refused, which is safe to retry.
"""

import ctypes
import socket
import struct

from vedette_runtime.web import sockets

# Under the second after which TCP tries again.
SECONDS = 0.75
_SO_ATTACH_FILTER = 26
# Classic BPF, which sees a packet from its TCP header on.
_DROP_SYN = (
    (0x30, 0, 0, 13),  # load the flags
    (0x45, 0, 1, 0x02),  # without SYN, skip the next
    (0x06, 0, 0, 0),  # drop
    (0x06, 0, 0, 0xFFFFFFFF),  # keep
)


def ignore_new_connections() -> bool:
    """False where the system cannot: it takes Linux."""
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in _DROP_SYN))
    program = struct.pack("HP", len(_DROP_SYN), ctypes.addressof(code))
    return sockets.set_option(socket.SOL_SOCKET, _SO_ATTACH_FILTER, program, listening=True)
