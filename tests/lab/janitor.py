"""Once its input closes, kills the process group that it leads and removes a folder.

The kernel closes the pipe however the owner ends, so this holds even after SIGKILL.
"""

import os
import shutil
import signal
import sys
import time


def main(folder: str) -> None:
    # Whatever ends the owner may be sent here too, and must not prevent the clean-up.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    sys.stdin.read()
    group = os.getpid()
    if os.fork():
        signal.pause()
    # A leader cannot leave its group, but its child can.
    os.setsid()
    os.killpg(group, signal.SIGKILL)
    # A dying process may still add a file.
    for _ in range(50):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.exists(folder):
            return
        time.sleep(0.1)


if __name__ == "__main__":
    main(sys.argv[1])
