"""Berth's image and chart on a real kubelet and containerd, in a machine that QEMU emulates.

Run it with `make test-node`. docs/real-node.md says what is real and what is a stand-in.
"""

import os
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "berth"
