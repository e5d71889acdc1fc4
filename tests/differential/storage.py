"""Random classes, volumes, claims, capacities and attach limits."""

from collections.abc import Sequence

from tests.differential import rules
from tests.differential import vocabulary as v
from tests.differential.dice import Dice
from tests.lab import Json
from tests.lab.objects import ZONE

_WAITING = ("static", "static", "static", "counted", "counted", "zonal", "in-tree")
_MODES = ("ReadWriteOnce", "ReadWriteMany", "ReadOnlyMany")


class Storage:
    """`objects` grows as claims are asked for."""

    def __init__(self, dice: Dice, nodes: Sequence[str]) -> None:
        self._dice = dice
        self._nodes = nodes
        self._bound: dict[str, list[str]] = {namespace: [] for namespace in v.NAMESPACES}
        self.objects: list[Json] = []
        self._add_classes()
        self._add_limits()
        for _ in range(dice.randint(3, 8)):
            self._add_capacity()
        for _ in range(dice.randint(4, 10)):
            self._add_volume(dice.pick("static", "static", "static", "counted"))
        for namespace in (*v.NAMESPACES, *["default"] * 7):
            claim = self._add_claim(self._name("bound"), namespace, bound=True)
            self._bound[namespace].append(claim["metadata"]["name"])
        volumes = [o for o in self.objects if o["kind"] == "PersistentVolume"]
        for volume in dice.some(volumes, 3, 10):
            self._add_attachment(volume)

    def pod_volumes(self, pod: str, namespace: str, *, running: bool) -> list[Json]:
        count = self._dice.pick(1, 1, 1, 2, 3)
        return [self._pod_volume(pod, f"v{i}", namespace, running) for i in range(count)]

    def _name(self, prefix: str) -> str:
        return f"{prefix}-{len(self.objects)}"

    def _pod_volume(self, pod: str, name: str, namespace: str, running: bool) -> Json:
        dice = self._dice
        if dice.chance(0.2):
            return {"name": name, **self._inline_disk()}
        if dice.chance(0.12):
            claim = self._add_claim(f"{pod}-{name}", namespace, bound=dice.chance(0.5))
            # Not for a bound pod, whose foreign claim makes kube-scheduler fail other pods with an
            # internal error instead of answering.
            owner = pod if running or dice.chance(0.9) else "stranger"
            claim["metadata"]["ownerReferences"] = [
                {"apiVersion": "v1", "kind": "Pod", "name": owner, "uid": "?", "controller": True}
            ]
            spec = {k: value for k, value in claim["spec"].items() if k != "volumeName"}
            return {"name": name, "ephemeral": {"volumeClaimTemplate": {"spec": spec}}}
        if dice.chance(0.03):
            used = "missing"
        elif dice.chance(0.9 if running else 0.4):
            used = dice.choice(self._bound[namespace])
        else:
            claim = self._add_claim(self._name("claim"), namespace, bound=dice.chance(0.25))
            used = claim["metadata"]["name"]
        return {"name": name, "persistentVolumeClaim": {"claimName": used}}

    def _inline_disk(self) -> Json:
        dice = self._dice
        disk = dice.pick("1", "2")
        monitors = dice.some(("m1", "m2", "m3"), 1, 2)
        sources: dict[str, Json] = {
            "awsElasticBlockStore": {"volumeID": f"vol-{disk}"},
            "gcePersistentDisk": {"pdName": f"disk-{disk}"},
            "iscsi": {"targetPortal": "portal", "iqn": f"iqn.2001-04.com.example:{disk}", "lun": 0},
            "rbd": {"monitors": monitors, "image": disk, **dice.maybe(0.3, pool="other")},
            "csi": {"driver": v.DRIVERS[1]},
        }
        kind = dice.choice(list(sources))
        return {kind: sources[kind] | dice.maybe(0.5, readOnly=True)}

    def _add_classes(self) -> None:
        def topology() -> Json:
            keys = self._dice.some((ZONE, "disk"), 1, 2)
            wanted = [{"key": k, "values": self._dice.some(v.NODE_LABELS[k], 1, 2)} for k in keys]
            return {"matchLabelExpressions": wanted}

        provisioners = {
            "static": "kubernetes.io/no-provisioner",
            "counted": v.DRIVERS[0],
            "zonal": v.DRIVERS[1],
            "in-tree": "kubernetes.io/aws-ebs",
            "immediate": v.DRIVERS[1],
        }
        for name, provisioner in provisioners.items():
            mode = "WaitForFirstConsumer" if name in _WAITING else "Immediate"
            limited = name == "zonal" or self._dice.chance(0.15)
            self.objects.append(
                v.make("StorageClass", name, provisioner=provisioner, volumeBindingMode=mode)
                | {"allowedTopologies": [topology()] if limited else []}
            )
        for driver, counted in zip(v.DRIVERS, (0.95, 0.15), strict=False):
            spec = {"storageCapacity": self._dice.chance(counted)}
            self.objects.append(v.make("CSIDriver", driver, spec=spec))

    def _add_limits(self) -> None:
        dice = self._dice
        for node in self._nodes:
            drivers = [
                {"name": name, "nodeID": node}
                | dice.maybe(0.7, allocatable=dice.maybe(0.9, count=dice.pick(0, 1, 1, 2, 3)))
                for name in dice.some(v.DRIVERS, 1, 4)
            ]
            if dice.chance(0.7):
                self.objects.append(v.make("CSINode", node, spec={"drivers": drivers}))

    def _add_capacity(self) -> None:
        dice = self._dice
        self.objects.append(
            v.make("CSIStorageCapacity", self._name("capacity"), dice.choice(v.NAMESPACES))
            | {"storageClassName": dice.pick("counted", "counted", "counted", "zonal")}
            | dice.maybe(0.9, nodeTopology=rules.label_selector(dice, v.NODE_LABELS))
            | dice.maybe(0.9, capacity=dice.pick("0", "2Gi", "5Gi", "100Gi"))
            | dice.maybe(0.3, maximumVolumeSize=dice.pick("1Gi", "8Gi"))
        )

    def _add_volume(self, storage_class: str) -> Json:
        dice = self._dice
        name = self._name("volume")
        source: Json = dice.pick(
            *({"csi": {"driver": driver, "volumeHandle": name}} for driver in v.DRIVERS[:3]),
            {"csi": {"driver": v.DRIVERS[2], "volumeHandle": "vol-1"}},
            {"awsElasticBlockStore": {"volumeID": dice.pick("vol-2", f"vol-{name}")}},
            {"nfs": {"server": "nfs", "path": "/"}},
        )
        spec = {
            "storageClassName": storage_class,
            # No two are of one size: kube-scheduler would choose between them in map order.
            "capacity": {"storage": f"{dice.pick(1, 4, 10) * 1024 + len(self.objects)}Mi"},
            "accessModes": dice.some(_MODES, 2, 3),
            **source,
            **dice.maybe(0.1, volumeMode="Block"),
            **dice.maybe(0.55, nodeAffinity={"required": rules.node_selector(dice, self._nodes)}),
        }
        phase = "Available" if dice.chance(0.9) else "Released"
        volume = v.make("PersistentVolume", name, spec=spec, status={"phase": phase})
        zones = (*v.ZONES, "z1__z2")
        places = {ZONE: zones, v.BETA_ZONE: zones, v.REGION: v.REGIONS, v.BETA_REGION: v.REGIONS}
        labels = dice.labels(places, 0.12) | dice.labels({"tier": v.POD_LABELS["tier"]}, 0.7)
        volume["metadata"]["labels"] = labels
        self.objects.append(volume)
        return volume

    def _add_claim(self, name: str, namespace: str, *, bound: bool) -> Json:
        dice = self._dice
        odd_class = dice.pick("immediate", "missing", "")
        storage_class = odd_class if dice.chance(0.1) else dice.choice(_WAITING)
        spec: Json = {
            "storageClassName": storage_class,
            "accessModes": ["ReadWriteOncePod" if dice.chance(0.12) else dice.choice(_MODES)],
            "resources": {"requests": {"storage": dice.pick("1Gi", "1Gi", "2Gi", "3Gi", "8Gi")}},
            **dice.maybe(0.05, volumeMode="Block"),
            **dice.maybe(0.15, selector=rules.label_selector(dice, {"tier": v.POD_LABELS["tier"]})),
        }
        claim = v.make("PersistentVolumeClaim", name, namespace, spec=spec)
        annotations = claim["metadata"]["annotations"] = {}
        if dice.chance(0.05):
            annotations["volume.beta.kubernetes.io/storage-class"] = spec.pop("storageClassName")
        if dice.chance(0.02):
            claim["metadata"] |= {"deletionTimestamp": None, "finalizers": ["example.com/hold"]}
        if bound or dice.chance(0.1):
            volume = self._add_volume(storage_class)
            volume["spec"]["claimRef"] = {"namespace": namespace, "name": name}
            if bound:
                volume["status"]["phase"] = "Bound"
                spec["volumeName"] = volume["metadata"]["name"] if dice.chance(0.97) else "missing"
                if dice.chance(0.97):
                    annotations["pv.kubernetes.io/bind-completed"] = "yes"
                    claim["status"] = {"phase": "Bound" if dice.chance(0.98) else "Lost"}
        elif dice.chance(0.1):
            annotations["volume.kubernetes.io/selected-node"] = dice.choice(self._nodes)
        self.objects.append(claim)
        return claim

    def _add_attachment(self, volume: Json) -> None:
        spec = {
            "attacher": volume["spec"].get("csi", {}).get("driver", v.DRIVERS[2]),
            "nodeName": self._dice.choice(self._nodes),
            "source": {"persistentVolumeName": volume["metadata"]["name"]},
        }
        self.objects.append(v.make("VolumeAttachment", self._name("attachment"), spec=spec))
