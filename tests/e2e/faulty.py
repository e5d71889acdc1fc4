"""Objects that Berth cannot read, and kinds that it cannot list."""

import copy
from contextlib import contextmanager

from tests.lab.api import ApiError
from tests.lab.wait import wait_for

GT = {"key": "sla", "operator": "Gt", "value": "900"}
TOO_DEEP = "nested more than 90 deep"
_API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"


def deep_fields(api_version, depth=150):
    """Metadata that any author may set, and that the API server keeps."""
    fields = {}
    for _ in range(depth):
        fields = {"f:a": fields}
    entry = {"manager": "deep", "operation": "Update", "apiVersion": api_version}
    return {"managedFields": [entry | {"fieldsType": "FieldsV1", "fieldsV1": fields}]}


def too_deep(obj, depth=150):
    made = copy.deepcopy(obj)
    made["metadata"] |= deep_fields(obj["apiVersion"], depth)
    return made


@contextmanager
def broken_longhorn(api):
    """The API server answers 503 for the group, whose Service does not exist."""

    def fails():
        try:
            api.request("GET", "/apis/longhorn.io/v1beta2/replicas")
        except ApiError as error:
            return error.status == 503
        return False

    spec = {
        "group": "longhorn.io",
        "version": "v1beta2",
        "service": {"namespace": "default", "name": "absent"},
        "groupPriorityMinimum": 1,
        "versionPriority": 1,
    }
    api.request("POST", _API_SERVICES, {"metadata": {"name": "v1beta2.longhorn.io"}, "spec": spec})
    try:
        wait_for(fails, "the group to fail")
        yield
    finally:
        api.request("DELETE", f"{_API_SERVICES}/v1beta2.longhorn.io")
        wait_for(lambda: not fails(), "the group to go")
