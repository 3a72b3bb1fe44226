import platform
import sysconfig


def this_platform():
    """As a host describes itself when it asks for the agent's wheels."""
    python, glibc = sysconfig.get_python_version(), platform.libc_ver()[1]
    return {"python": python, "machine": platform.machine(), "glibc": glibc}
