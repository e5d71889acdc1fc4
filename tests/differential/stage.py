"""Puts a scene's objects into an API server that has no controllers, and takes them out again."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from tests.differential.vocabulary import NAMESPACES
from tests.lab import Json
from tests.lab.api import Api, collection, path_of


def put(api: Api, objects: Sequence[Json]) -> list[Json]:
    """With their status. A deletionTimestamp, even null, leaves an object terminating."""
    with ThreadPoolExecutor(4) as pool:
        pods = list(pool.map(lambda o: _put(api, o), (o for o in objects if o["kind"] == "Pod")))
        uids = {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in pods}
        others = [obj for obj in objects if obj["kind"] != "Pod"]
        for obj in others:
            for owner in obj["metadata"].get("ownerReferences", []):
                owner["uid"] = uids.get(owner["name"], owner["uid"])
        return [*pods, *pool.map(lambda o: _put(api, o), others)]


def _put(api: Api, obj: Json) -> Json:
    stored = api.create(obj)
    if "status" in obj and obj["kind"] != "Node":
        stored = api.patch(obj, {"status": obj["status"]}, "status")
    if "deletionTimestamp" in obj["metadata"]:
        stored = api.request("DELETE", path_of(obj))
    return stored


def clear(api: Api, objects: Sequence[Json]) -> None:
    """Deletes everything of these objects' kinds."""
    for obj in objects:
        if "finalizers" in obj["metadata"]:
            api.patch(obj, {"metadata": {"finalizers": None}})
    for path in {collection(obj["kind"], ns) for obj in objects for ns in NAMESPACES}:
        api.request("DELETE", path, {"gracePeriodSeconds": 0, "propagationPolicy": "Background"})
