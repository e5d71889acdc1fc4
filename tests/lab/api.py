"""A small client for the Kubernetes API."""

import http.client
import json
import queue
import ssl
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.lab import Json

_ADMISSION = "/apis/admissionregistration.k8s.io/v1"
_RBAC = "/apis/rbac.authorization.k8s.io/v1"
_RESOURCE = "/apis/resource.k8s.io/v1"
_STORAGE = "/apis/storage.k8s.io/v1"
_FEDERATED = "/apis/types.kubefed.io/v1beta1/namespaces/{}"
_POLICIES = "/apis/scheduling.karmada.io/v1alpha1/namespaces/{}"
_COLLECTIONS = {
    "APIService": "/apis/apiregistration.k8s.io/v1/apiservices",
    "CSIDriver": f"{_STORAGE}/csidrivers",
    "CSINode": f"{_STORAGE}/csinodes",
    "CSIStorageCapacity": f"{_STORAGE}/namespaces/{{}}/csistoragecapacities",
    "ClusterOverridePolicy": "/apis/scheduling.karmada.io/v1alpha1/clusteroverridepolicies",
    "ClusterPropagationPolicy": "/apis/scheduling.karmada.io/v1alpha1/clusterpropagationpolicies",
    "ClusterRole": f"{_RBAC}/clusterroles",
    "ClusterRoleBinding": f"{_RBAC}/clusterrolebindings",
    "ConfigMap": "/api/v1/namespaces/{}/configmaps",
    "ControllerRevision": "/apis/apps/v1/namespaces/{}/controllerrevisions",
    "CronJob": "/apis/batch/v1/namespaces/{}/cronjobs",
    "CustomResourceDefinition": "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
    "DaemonSet": "/apis/apps/v1/namespaces/{}/daemonsets",
    "Deployment": "/apis/apps/v1/namespaces/{}/deployments",
    "DeviceClass": f"{_RESOURCE}/deviceclasses",
    "DeviceTaintRule": "/apis/resource.k8s.io/v1alpha3/devicetaintrules",
    "Event": "/api/v1/namespaces/{}/events",
    "FederatedDeployment": f"{_FEDERATED}/federateddeployments",
    "FederatedJob": f"{_FEDERATED}/federatedjobs",
    "FederatedReplicaSet": f"{_FEDERATED}/federatedreplicasets",
    "FederatedStatefulSet": f"{_FEDERATED}/federatedstatefulsets",
    "HorizontalPodAutoscaler": "/apis/autoscaling/v2/namespaces/{}/horizontalpodautoscalers",
    "Ingress": "/apis/networking.k8s.io/v1/namespaces/{}/ingresses",
    "IngressClass": "/apis/networking.k8s.io/v1/ingressclasses",
    "Job": "/apis/batch/v1/namespaces/{}/jobs",
    "JobSet": "/apis/jobset.x-k8s.io/v1alpha2/namespaces/{}/jobsets",
    "KubeFedCluster": "/apis/core.kubefed.io/v1beta1/namespaces/{}/kubefedclusters",
    "Lease": "/apis/coordination.k8s.io/v1/namespaces/{}/leases",
    "MutatingWebhookConfiguration": f"{_ADMISSION}/mutatingwebhookconfigurations",
    "Namespace": "/api/v1/namespaces",
    "Node": "/api/v1/nodes",
    "NetworkPolicy": "/apis/networking.k8s.io/v1/namespaces/{}/networkpolicies",
    "OverridePolicy": f"{_POLICIES}/overridepolicies",
    "PersistentVolume": "/api/v1/persistentvolumes",
    "PersistentVolumeClaim": "/api/v1/namespaces/{}/persistentvolumeclaims",
    "Pod": "/api/v1/namespaces/{}/pods",
    "PodDisruptionBudget": "/apis/policy/v1/namespaces/{}/poddisruptionbudgets",
    "PodGroup": "/apis/scheduling.x-k8s.io/v1alpha1/namespaces/{}/podgroups",
    "PriorityClass": "/apis/scheduling.k8s.io/v1/priorityclasses",
    "PropagationPolicy": f"{_POLICIES}/propagationpolicies",
    "ReplicaSchedulingPreference": "/apis/scheduling.federation.k8s.io/v1alpha1"
    "/namespaces/{}/replicaschedulingpreferences",
    "ReplicaSet": "/apis/apps/v1/namespaces/{}/replicasets",
    "ReplicationController": "/api/v1/namespaces/{}/replicationcontrollers",
    "ResourceClaim": f"{_RESOURCE}/namespaces/{{}}/resourceclaims",
    "ResourceClaimTemplate": f"{_RESOURCE}/namespaces/{{}}/resourceclaimtemplates",
    "ResourceQuota": "/api/v1/namespaces/{}/resourcequotas",
    "ResourceSlice": f"{_RESOURCE}/resourceslices",
    "Role": f"{_RBAC}/namespaces/{{}}/roles",
    "RoleBinding": f"{_RBAC}/namespaces/{{}}/rolebindings",
    "RuntimeClass": "/apis/node.k8s.io/v1/runtimeclasses",
    "Secret": "/api/v1/namespaces/{}/secrets",
    "Service": "/api/v1/namespaces/{}/services",
    "ServiceAccount": "/api/v1/namespaces/{}/serviceaccounts",
    "StatefulSet": "/apis/apps/v1/namespaces/{}/statefulsets",
    "StorageClass": f"{_STORAGE}/storageclasses",
    "ValidatingAdmissionPolicy": f"{_ADMISSION}/validatingadmissionpolicies",
    "ValidatingAdmissionPolicyBinding": f"{_ADMISSION}/validatingadmissionpolicybindings",
    "ValidatingWebhookConfiguration": f"{_ADMISSION}/validatingwebhookconfigurations",
    "VolumeAttachment": f"{_STORAGE}/volumeattachments",
}


def collection(kind: str, namespace: str | None = "default") -> str:
    """The path of a kind's objects; with None, of those in every namespace."""
    path = _COLLECTIONS[kind]
    return path.replace("/namespaces/{}", "") if namespace is None else path.format(namespace)


def path_of(obj: Json) -> str:
    metadata = obj["metadata"]
    return f"{collection(obj['kind'], metadata.get('namespace', 'default'))}/{metadata['name']}"


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class Api:
    """Safe to share between threads."""

    def __init__(self, port: int, certificate: Path, token: str) -> None:
        self._port = port
        self._context = ssl.create_default_context(cafile=certificate)
        self._idle: queue.SimpleQueue[http.client.HTTPSConnection] = queue.SimpleQueue()
        self.authorization = {"Authorization": f"Bearer {token}"}

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def connect(self, timeout: float | None = 60) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(
            "127.0.0.1", self._port, context=self._context, timeout=timeout
        )

    def request(self, method: str, path: str, body: Json | None = None) -> Json:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {**self.authorization, "Content-Type": kind}
        payload = None if body is None else json.dumps(body).encode()
        while True:
            try:
                connection, reused = self._idle.get_nowait(), True
            except queue.Empty:
                connection, reused = self.connect(), False
            try:
                connection.request(method, path, payload, headers)
                response = connection.getresponse()
                break
            except (ConnectionError, ssl.SSLEOFError):
                connection.close()
                # The server closes connections that sit idle.
                if not reused:
                    raise
        text = response.read().decode()
        self._idle.put(connection)
        if response.status >= 300:
            raise ApiError(response.status, f"{method} {path}: {text}")
        reply: Json = json.loads(text)
        return reply

    def serves(self, kind: str) -> bool:
        try:
            return bool(self.request("GET", f"{collection(kind)}?limit=1"))
        except ApiError as error:
            if error.status != 404:
                raise
            return False

    def create(self, obj: Json) -> Json:
        return self.request("POST", path_of(obj).rpartition("/")[0], obj)

    def create_all(self, objects: Iterable[Json]) -> list[Json]:
        """Creates them at once, in no fixed order."""
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(self.create, objects))

    def get(self, obj: Json) -> Json:
        return self.request("GET", path_of(obj))

    def items(self, kind: str, labels: str = "", namespace: str | None = "default") -> list[Json]:
        reply = self.request("GET", f"{collection(kind, namespace)}?labelSelector={labels}")
        return [{"kind": kind, **item} for item in reply["items"]]

    def patch(self, obj: Json, change: Json, subresource: str = "") -> Json:
        return self.request("PATCH", f"{path_of(obj)}/{subresource}".rstrip("/"), change)

    def delete(self, obj: Json) -> None:
        """Deletes without a grace period. A UID in `obj` protects a successor of the same name."""
        preconditions = {"uid": obj["metadata"].get("uid")}
        self.request(
            "DELETE", path_of(obj), {"gracePeriodSeconds": 0, "preconditions": preconditions}
        )

    def delete_all(self, kind: str, namespace: str = "default") -> int:
        """Returns how many there were."""
        reply = self.request("DELETE", collection(kind, namespace), {"gracePeriodSeconds": 0})
        return len(reply["items"] or [])
