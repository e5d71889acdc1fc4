"""What the Helm chart renders, with no cluster."""

import subprocess

import pytest
import yaml

from hack.manifests import CHART, PLAIN, ChartError, plain_files, profile_copies, render
from tests.lab import ROOT
from tests.lab.berth import binary
from tests.lab.chart import shipped
from tests.lab.pod import containers, find
from tests.lab.scheduler import STOCK, shipped_config

PARTS = {"scheduler": "Deployment", "federation": "Deployment", "agent": "DaemonSet"}


def scheduler_files(objects):
    data = find(objects, "ConfigMap", "berth-scheduler")["data"]
    return {name: yaml.safe_load(text) for name, text in data.items()}


def template(objects, kind="Deployment"):
    (workload,) = (obj for obj in objects if obj["kind"] == kind)
    return workload["spec"]["template"]


def config(*names):
    return yaml.safe_dump({"profiles": [{"schedulerName": name} for name in names]})


def test_the_generated_files_are_current():
    plain = plain_files()
    for path, text in (profile_copies() | plain).items():
        assert path.read_text() == text, f"{path} is stale; run `make manifests`"
    assert set(PLAIN.glob("*/*")) == set(plain)


def test_the_plain_manifests_hold_no_secret():
    for path in PLAIN.glob("*/berth.yaml"):
        assert "Secret" not in {obj["kind"] for obj in yaml.safe_load_all(path.read_text())}


def test_helm_finds_nothing_to_object_to():
    everything = "federation.enabled=true,agent.enabled=true,monitoring.enabled=true"
    subprocess.run(["helm", "lint", "--strict", CHART, "--set", everything], check=True)


def test_the_chart_and_its_image_have_the_programs_version():
    version = subprocess.check_output([binary(), "--version"], text=True).split()[1]
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == version
    assert yaml.safe_load((CHART / "values.yaml").read_text())["image"] == f"berth:{version}"


def test_the_scheduler_runs_the_files_of_profiles():
    want = shipped_config()
    want["leaderElection"]["resourceNamespace"] = "berth-system"
    assert scheduler_files(shipped("scheduler")) == {
        "kube-scheduler.yaml": want,
        "berth.yaml": yaml.safe_load((ROOT / "profiles/berth.yaml").read_text()),
    }


def test_kube_scheduler_gets_the_profiles_of_your_configuration_and_restarts():
    objects = render({"config": config("berth-gpu", "cheap")})
    gpu = shipped_config()["profiles"][2]
    profiles = scheduler_files(objects)["kube-scheduler.yaml"]["profiles"]
    assert profiles == [gpu, {"schedulerName": "cheap"}]
    assert template(objects)["metadata"] != template(shipped("scheduler"))["metadata"]


def test_a_profile_that_extends_another_gets_its_kube_scheduler_profile():
    extending = [
        {"extends": "berth-binpack"},
        {"extends": "berth-dra", "schedulerName": "mine"},
        {"extends": "berth-dra", "allocateDevices": False},
    ]
    objects = render({"config": yaml.safe_dump({"profiles": extending})})
    binpack, mine, plain = scheduler_files(objects)["kube-scheduler.yaml"]["profiles"]
    theirs = shipped_config()["profiles"]
    assert (binpack, mine) == (theirs[1], theirs[3] | {"schedulerName": "mine"})
    assert plain["plugins"] == theirs[2]["plugins"]
    objects = render({"config": "strategies: [{name: Mine, library: mine.so}]"})
    assert scheduler_files(objects)["kube-scheduler.yaml"]["profiles"] == theirs


@pytest.mark.parametrize(
    ("image", "cluster", "want"),
    [
        ("kube-scheduler", "1.33.4", "kube-scheduler:v1.33.4"),
        ("mirror:5000/kube-scheduler", "v1.33.5-eks-3025e55", "mirror:5000/kube-scheduler:v1.33.5"),
        ("kube-scheduler", "1.34", "kube-scheduler:v1.34.0"),
        ("kube-scheduler", "v1.33-gke.1.2.3", "kube-scheduler:v1.33.0"),
        ("kube-scheduler", "v1.32.10+k3s1", "kube-scheduler:v1.32.10"),
        ("kube-scheduler:v1.33.1", "1.34.3", "kube-scheduler:v1.33.1"),
        ("kube-scheduler@sha256:00", "1.34.3", "kube-scheduler@sha256:00"),
    ],
)
@pytest.mark.parametrize("bypass", [False, True])
def test_kube_scheduler_has_the_clusters_version_unless_pinned(image, cluster, want, bypass):
    objects = render({"scheduler": {"bypass": bypass, "kubeScheduler": {"image": image}}}, cluster)
    assert containers(template(objects)["spec"])["kube-scheduler"]["image"] == want


@pytest.mark.parametrize(
    ("image", "cluster", "want"),
    [
        ("kube-scheduler", "1.30.3", ["/healthz", "/healthz"]),
        ("kube-scheduler", "1.31", ["/livez", "/readyz"]),
        ("kube-scheduler:v1.30.3", "1.31.0", ["/healthz", "/healthz"]),
        ("mirror:5000/kube-scheduler:v1.34.3@sha256:00", "1.34.3", ["/livez", "/readyz"]),
        ("kube-scheduler@sha256:00", "1.31.0", ["/healthz", "/healthz"]),
    ],
)
def test_kube_scheduler_is_probed_on_paths_that_its_version_serves(image, cluster, want):
    objects = render({"scheduler": {"bypass": True, "kubeScheduler": {"image": image}}}, cluster)
    (container,) = template(objects)["spec"]["containers"]
    assert [container[f"{p}Probe"]["httpGet"]["path"] for p in ("liveness", "readiness")] == want


OPENSHIFT = "security.openshift.io/v1"


@pytest.mark.parametrize(
    ("given", "apis", "want"),
    [
        # As after `helm upgrade --reuse-values` from a chart without the value.
        (None, [], {"runAsUser": 65532, "runAsGroup": 65532, "fsGroup": 65532}),
        ({}, [OPENSHIFT], {}),
        ({"runAsNonRoot": True}, [], {}),
        ({"runAsUser": 1000680000}, [OPENSHIFT], {"runAsUser": 1000680000}),
    ],
)
def test_the_user_is_fixed_unless_a_value_or_openshift_gives_it(given, apis, want):
    values = {"podSecurityContext": given, "federation": {"enabled": True}}
    objects = render(values, "1.34.3", *apis)
    for name in ("berth-scheduler", "berth-federate"):
        spec = find(objects, "Deployment", name)["spec"]["template"]["spec"]
        assert spec["securityContext"] == {"runAsNonRoot": True} | want


def test_a_plugin_service_starts_first_and_is_confined_as_berth_is():
    sidecar = {"name": "scorer", "image": "scorer:1"}
    first, berth = template(render({"scheduler": {"sidecars": [sidecar]}}))["spec"][
        "initContainers"
    ]
    assert first == sidecar | {key: berth[key] for key in ("restartPolicy", "securityContext")}


def test_a_file_in_utf16_is_refused_by_name():
    mangled = config("berth").encode("utf-16-le").decode()
    with pytest.raises(ChartError, match="config: save the file as UTF-8"):
        render({"config": mangled})
    with pytest.raises(ChartError, match="rules: save the file as UTF-8"):
        render({"federation": {"enabled": True, "rules": mangled}})


def test_only_the_pod_itself_can_reach_bind():
    arguments = containers(template(shipped("scheduler"))["spec"])["berth"]["args"]
    assert {"--listen=127.0.0.1:8888", "--grpc-listen=127.0.0.1:8889"} <= set(arguments)
    assert "--allow-unauthenticated" not in arguments


@pytest.mark.parametrize("part", PARTS)
def test_every_pod_is_the_stock_schedulers_and_is_probed_and_bounded(part):
    spec = template(shipped(part), PARTS[part])["spec"]
    assert spec["schedulerName"] == STOCK
    for container in containers(spec).values():
        assert {"livenessProbe", "readinessProbe"} <= container.keys()
        assert container["resources"]["requests"].keys() == {"cpu", "memory"}
        assert "memory" in container["resources"]["limits"]


def test_values_reach_the_pods_as_text():
    odd = 'a: "b" #{{ c }}'
    toleration = {"key": "reserved", "operator": "Exists"}
    values = {"image": "mine:1", "imagePullSecrets": ["123"], "tolerations": [toleration]}
    values |= {"nodeSelector": {"pool": "true"}, "scheduler": {"enabled": False}}
    federation = {"enabled": True, "args": [f"--context={odd}"], "rules": f"{odd}\n---\n"}
    objects = render(values | {"federation": federation})

    spec = template(objects)["spec"]
    assert spec["imagePullSecrets"] == [{"name": "123"}]
    assert spec["nodeSelector"] == {"kubernetes.io/os": "linux", "pool": "true"}
    assert spec["tolerations"] == [toleration]
    assert spec["containers"][0]["image"] == "mine:1"
    assert spec["containers"][0]["args"][-2:] == [
        "--rules=/etc/berth/rules.yaml",
        f"--context={odd}",
    ]
    assert find(objects, "ConfigMap", "berth-federate")["data"] == {"rules.yaml": f"{odd}\n---\n"}


def agent(**values):
    return render({"scheduler": {"enabled": False}, "agent": {"enabled": True, **values}})


def agent_spec(**values):
    return template(agent(**values), "DaemonSet")["spec"]


def test_the_agent_is_as_released_under_the_values_of_an_older_chart():
    newer = ("namespace", "devicePlugin", "kubeletRootDir", "podAnnotations")
    absent = dict.fromkeys((*newer, "podSecurityContext", "securityContext"))
    assert agent(**absent) == shipped("agent")


def test_the_agents_account_rights_and_policy_follow_its_namespace():
    objects = agent(namespace="gpu-operator")
    for kind in ("DaemonSet", "ServiceAccount"):
        assert find(objects, kind, "berth-agent")["metadata"]["namespace"] == "gpu-operator"
    (subject,) = find(objects, "ClusterRoleBinding", "berth-agent")["subjects"]
    assert subject["namespace"] == "gpu-operator"
    policy = find(objects, "ValidatingAdmissionPolicy", "berth-agent")
    (condition,) = policy["spec"]["matchConditions"]
    assert condition["expression"].endswith("== 'system:serviceaccount:gpu-operator:berth-agent'")
    # An uninstall would delete it.
    assert "Namespace" not in {obj["kind"] for obj in objects}


CONFINED = {
    "readOnlyRootFilesystem": True,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}
NO_ESCALATION = {"allowPrivilegeEscalation": False}


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ({}, CONFINED | NO_ESCALATION),
        ({"seLinuxOptions": {"type": "spc_t"}}, CONFINED | NO_ESCALATION),
        ({"readOnlyRootFilesystem": False}, CONFINED | NO_ESCALATION),
        ({"privileged": False}, CONFINED | NO_ESCALATION),
        # The API server refuses the two together.
        ({"privileged": True}, CONFINED),
    ],
)
def test_the_agents_security_context_is_merged_into_the_charts(given, kept):
    (container,) = agent_spec(securityContext=given)["containers"]
    assert container["securityContext"] == kept | given


@pytest.mark.parametrize("given", [{}, {"supplementalGroups": [44]}, {"runAsUser": 1000680000}])
def test_the_agent_is_root_unless_a_value_names_a_user(given):
    assert agent_spec(podSecurityContext=given)["securityContext"] == {"runAsUser": 0} | given


def test_the_agent_can_ask_for_gpus_by_annotation_in_place_of_a_runtime_class():
    given = {
        "nvidia.cdi.k8s.io/container.berth": "management.nvidia.com/gpu=all",
        "prometheus.io/scrape": "false",
    }
    pod = template(agent(runtimeClassName="", podAnnotations=given), "DaemonSet")
    assert pod["metadata"]["annotations"] == {"prometheus.io/port": "8892"} | given
    assert "runtimeClassName" not in pod["spec"]
    assert list(containers(pod["spec"])) == ["berth"]


@pytest.mark.parametrize("folder", ["/var/lib/k0s/kubelet", "/var/lib/k0s/kubelet/"])
def test_another_kubelet_folder_is_mounted_where_the_agent_looks(folder):
    spec = agent_spec(kubeletRootDir=folder)
    (volume,) = spec["volumes"]
    assert volume["hostPath"] == {"path": "/var/lib/k0s/kubelet/pod-resources", "type": "Directory"}
    (mount,) = spec["containers"][0]["volumeMounts"]
    assert mount["mountPath"] == "/var/lib/kubelet/pod-resources"


@pytest.mark.parametrize(
    ("plugin", "want"), [("nvidia", []), ("arbitrary", ["--device-plugin=arbitrary"])]
)
def test_only_an_arbitrary_device_plugin_is_named_to_the_agent(plugin, want):
    (container,) = agent_spec(devicePlugin=plugin)["containers"]
    assert [flag for flag in container["args"] if flag.startswith("--device-plugin")] == want


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"scheduler": {"replica": 3}}, "replica"),
        ({"scheduler": {"bypass": "false"}}, "bypass"),
        ({"agent": {"args": ["interval=1s"]}}, "args"),
        ({"agent": {"devicePlugin": "gke"}}, "devicePlugin"),
        ({"agent": {"kubeletRootDir": "var/lib/kubelet"}}, "kubeletRootDir"),
        # It becomes part of the admission policy's expression.
        ({"agent": {"namespace": "it's"}}, "namespace"),
        ({"agent": {"podAnnotations": {"a": 1}}}, "podAnnotations"),
        ({"image": ""}, "image"),
        ({"config": "profiles: ["}, "config: .*line 1"),
        ({"config": "kind: Configuration"}, "config: it has no profiles"),
        ({"config": "profiles: [{mode: advise}]"}, "config: a profile has no schedulerName"),
        ({"config": "profiles: [{extends: brth}]"}, "extends: brth is not one of the shipped"),
        ({"config": config("berth", STOCK)}, "config: the profile default-scheduler"),
    ],
)
def test_a_bad_value_is_named(values, named):
    with pytest.raises(ChartError, match=named):
        render(values)
