"""Runs a command where Ray can reach nothing but this machine. It needs Linux.

    python scripts/loopback_only.py pytest tests/python/integrations/test_ray.py

As it starts, Ray asks cloud metadata addresses where it is, and reports its use. Both are switched
off here, and the command gets a network namespace that has only loopback.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

SET_INTERFACE_FLAGS = 0x8914
UP_AND_RUNNING = 0x41

SWITCHES = {
    # Otherwise it takes 127.0.0.1 to mean the outward address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # A cluster that `ray.init` did not start reports once even so.
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "HF_HUB_OFFLINE": "1",
    "NO_PROXY": "*",
    "no_proxy": "*",
}


def main(command: list[str]) -> int:
    if command[0] != "--inside":
        again = [sys.executable, __file__, "--inside", *command]
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", *again])
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("the namespace has more than loopback")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP_AND_RUNNING))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # With this file, Ray asks no metadata address.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        places = {"HOME": home, "RAY_TMPDIR": home}
        return subprocess.call(command[1:], env=os.environ | SWITCHES | places)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
