"""`berth plan` counts as many replicas as kube-scheduler then binds.

The seeded clusters share one control plane. Each has a namespace, a storage class and nodes of its
own, and its workload selects those nodes.
"""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab.api import ApiError, collection
from tests.lab.control_plane import ControlPlane
from tests.lab.objects import HOST, ZONE, claim, node
from tests.lab.scheduler import start_scheduler, stock_config
from tests.lab.wait import wait_for

CLUSTERS = 140
SURPLUS = 3  # Pods beyond the estimate, so that one too low shows.
RACK = "example.com/rack"
FEATURES = ("taints", "selector", "anti-affinity", "spread", "ports", "volumes", "quota")


def is_over_quota(create):
    try:
        create()
    except ApiError as error:
        if "exceeded quota" not in str(error):
            raise
        return True
    return False


class Member:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.name = f"c{seed}"
        self.features = {each for each in FEATURES if self.random.random() < 0.3}
        # With two spread keys, an early choice can close a later one.
        self.order_matters = seed % 7 == 0
        self.nodes = [self._node(i) for i in range(self.random.randint(2, 5))]
        self.template = self._template()

    def _own(self, made):
        return made | {"metadata": made["metadata"] | {"namespace": self.name}}

    def _node(self, number):
        pick = self.random.choice
        labels = {"member": self.name, ZONE: pick("xyz"), RACK: pick("pq")}
        labels["disk"] = pick(["ssd", "ssd", "hdd"])
        made = node(f"{self.name}-{number}", cpu=pick(["2", "3", "4500m", "6"]), labels=labels)
        made["status"]["allocatable"].update(memory=pick(["3Gi", "8Gi"]), pods=pick(["4", "110"]))
        if "taints" in self.features and self.random.random() < 0.5:
            return o.tainted(made, value=pick(["data", "web"]))
        return made

    def _template(self):
        pick = self.random.choice
        spec = {"nodeSelector": {"member": self.name}}
        spec["tolerations"] = [{"key": "team", "value": "web"}]
        if "selector" in self.features:
            spec["nodeSelector"]["disk"] = "ssd"
        if "anti-affinity" in self.features:
            spec["affinity"] = o.apart(pick([HOST, HOST, ZONE]))
        if self.order_matters:
            spec["topologySpreadConstraints"] = o.spread(ZONE) + o.spread(pick([RACK, HOST]))
        elif "spread" in self.features:
            spec["topologySpreadConstraints"] = o.spread(pick([ZONE, HOST]), maxSkew=pick([1, 2]))
        asks = {"cpu": pick(["700m", "1", "1500m"]), "memory": pick(["512Mi", "1Gi", "2Gi"])}
        made = o.pod(labels={"app": "web"}, resources={"requests": asks}, **spec)
        return o.with_port(made) if "ports" in self.features else made

    def _residents(self):
        for each in self.nodes:
            on = each["metadata"]["name"]
            if self.random.random() < 0.5:
                made = o.pod(f"other-{on}", cpu=self.random.choice(["300m", "1200m"]), nodeName=on)
                yield self._own(o.with_port(made) if self.random.random() < 0.4 else made)

    def _storage(self):
        yield o.storage_class("kubernetes.io/no-provisioner") | {"metadata": {"name": self.name}}
        for i in range(self.random.randint(2, 7)):
            on = self.random.choice(self.nodes)["metadata"]["name"]
            made = o.volume(f"{self.name}-{i}", HOST, on, self.random.choice(["1Gi", "5Gi", "9Gi"]))
            made["spec"] |= {"storageClassName": self.name, "local": {"path": f"/disk{i}"}}
            yield made

    def _claim(self, name):
        made = claim(name, "4Gi")
        made["spec"]["storageClassName"] = self.name
        return made

    def _enforce_quota(self, api):
        """Returns the quota's path. No controller runs to fill in its status."""
        hard = {
            "requests.cpu": str(self.random.randint(6, 10)),
            "pods": str(self.random.randint(5, 9)),
        }
        path = f"/api/v1/namespaces/{self.name}/resourcequotas"
        api.request("POST", path, o.quota(hard))
        status = {"hard": hard, "used": dict.fromkeys(hard, "0")}
        api.request("PATCH", f"{path}/team/status", {"status": status})
        trial = f"{collection('Pod', self.name)}?dryRun=All"
        huge = self._own(o.pod(cpu="99"))
        wait_for(lambda: is_over_quota(lambda: api.request("POST", trial, huge)), "the quota")
        return f"{path}/team"

    def build(self, api):
        """Returns its objects as the API server holds them."""
        held = [api.create(o.obj("v1", "Namespace", self.name))]
        quota = "quota" in self.features and self._enforce_quota(api)
        held += map(api.create, [*self.nodes, *self._residents()])
        if "volumes" in self.features:
            created = [api.create(each) for each in self._storage()]
            held += [created[0], *(self._available(api, each) for each in created[1:])]
        return [*held, api.request("GET", quota)] if quota else held

    @staticmethod
    def _available(api, volume):
        wait_for(lambda: api.get(volume)["status"]["phase"] == "Available", "a volume")
        return api.get(volume)

    def estimate(self, cli, held):
        workload = o.workload("Deployment", self.template, 1)
        if "volumes" in self.features:
            templates = [self._claim("data")]
            workload = o.workload("StatefulSet", self.template, 1, volumeClaimTemplates=templates)
        objects = [self._own(workload), self._own(h.preference(1000, kind=workload["kind"]))]
        hub = f"--filename={cli.write(f'{self.name}-hub.json', objects)}"
        answer = h.plan(cli, hub, *h.dumps(cli, **{self.name: held}), status=1)
        return answer["clusters"][0]["replicas"]

    def submit(self, api, count):
        for i in range(count):
            made = self._own(self.template)
            made["metadata"]["name"] = f"web-{i}"
            if "volumes" in self.features:
                api.create(self._own(self._claim(f"data-web-{i}")))
                volume = {"name": "data", "persistentVolumeClaim": {"claimName": f"data-web-{i}"}}
                made["spec"] = made["spec"] | {"volumes": [volume]}
            if is_over_quota(lambda made=made: api.create(made)):
                return


def all_tried(api):
    """A member's pods are alike, so once one is refused, no later one fits."""
    path = f"{collection('Pod', None)}?fieldSelector=spec.nodeName="
    return all(
        any(each.get("reason") == "Unschedulable" for each in pod["status"].get("conditions", []))
        for pod in api.request("GET", path)["items"]
    )


def test_the_estimate_is_what_kube_scheduler_binds(cli, sandbox):
    members = [Member(seed) for seed in range(CLUSTERS)]
    plane = ControlPlane(sandbox)
    plane.start_controllers("persistentvolume-binder")

    with closing(plane.api) as api:

        def prepare(member):
            estimate = member.estimate(cli, member.build(api))
            member.submit(api, estimate + SURPLUS)
            return estimate

        with ThreadPoolExecutor(8) as pool:
            estimates = dict(zip(members, pool.map(prepare, members), strict=True))
        scheduler = start_scheduler(sandbox, plane.kubeconfig, stock_config(), 0)
        scheduler.wait_until(lambda: all_tried(api), "to try every pod", 180)
        pods = api.items("Pod", "app=web", namespace=None)

    bound = Counter(pod["metadata"]["namespace"] for pod in pods if pod["spec"].get("nodeName"))
    for varies in False, True:
        pairs = [(n, bound[m.name]) for m, n in estimates.items() if m.order_matters == varies]
        equal = sum(a == b for a, b in pairs)
        print(
            f"order matters: {varies}; {len(pairs)} clusters, {equal} equal;",
            f"{sum(a for a, _ in pairs)} replicas estimated, {sum(b for _, b in pairs)} bound",
        )
    wrong = [
        f"{m.name} {sorted(m.features)}: estimated {n}, bound {bound[m.name]}"
        for m, n in estimates.items()
        if n > bound[m.name] or (n < bound[m.name] and not m.order_matters)
    ]
    assert not wrong, "\n".join(wrong)
    assert sum(n > 0 and not m.order_matters for m, n in estimates.items()) > 100
