"""Python runs this as a service starts. It sets `time.time` back by the seconds in a shared file.

libfaketime would do, but under Debian 12's `time.sleep` fails unless the monotonic clock moves too.
"""

import mmap
import os
import struct
import time
from pathlib import Path

with Path(os.environ["CHAOS_CLOCK"]).open("rb") as file:
    _shared = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
_true_time = time.time
time.time = lambda: _true_time() - struct.unpack("q", _shared)[0]
