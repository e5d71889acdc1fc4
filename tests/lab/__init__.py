"""A real Kubernetes control plane on loopback, whose nodes exist only as API objects.

    with Cluster() as cluster:
        cluster.api.create_all([node("a"), pod("web")])
        berth = cluster.start_berth()
        cluster.shipped.start_kube_scheduler(berth)
        print(wait_bound(cluster.api, 1))

Needs etcd, kube-apiserver, kube-controller-manager, kube-scheduler, helm and openssl on PATH.
Nothing here is global, so several clusters can run at once.
"""

from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]

Json = dict[str, Any]
