"""However a file was saved, a command gives the same answer for it, or names the cause."""

import codecs
import json

import pytest
import yaml

from tests.e2e import hub as h
from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture  # noqa: F401

NOTE = "Zoë's\N{NO-BREAK SPACE}launch \N{ROCKET}"


def listed(*objects):
    for each in objects:
        each["metadata"].setdefault("annotations", {})["note"] = NOTE
    return {"apiVersion": "v1", "kind": "List", "items": list(objects)}


CLUSTER = listed(
    o.node("a", cpu=2, labels={"rack": 7}),
    o.pod(resources={"requests": {"cpu": 2.5, "memory": 1024}}, nodeSelector={"rack": 7}),
)
HUB = listed(
    h.member("east"), h.member("west"), h.app(), h.preference(8, clusters=h.weights(east=3, west=1))
)
FAULTY_HUB = listed(h.member("east"), h.app(), h.preference(8, clusters=[h.share("east", 1, 5, 4)]))
CONFIG = {
    "apiVersion": "berth.dev/v1",
    "kind": "Configuration",
    "profiles": [{"schedulerName": "own", "plugins": [{"name": "NodeResourcesFit", "weight": 3}]}],
}


def explained(cli, file):
    assert o.reasons(cli.explain("-f", file)) == {"a": ["cpu: asks 2500m, 2 free of 2 allocatable"]}


def planned(cli, file):
    assert h.split(h.plan(cli, "-f", file)) == {"east": 6, "west": 2}
    assert (
        h.rendered(cli, "-f", file)["west"]["Deployment"]["metadata"]["annotations"]["note"] == NOTE
    )


def linted(cli, file):
    findings = cli.json("lint", "-f", file, status=1)["findings"]
    assert "min-above-max" in [each["rule"] for each in findings]


def configured(cli, file):
    objects = [o.node("a", cpu="4"), o.pod(scheduler="own", resources={})]
    (node,) = cli.explain(objects, "--config", file, status=0)["nodes"]
    assert node["scores"] == {"NodeResourcesFit": 3 * 98}


# Each with its file's content, and a command that fails if the file cannot be read.
READERS = {
    "explain": (CLUSTER, explained, ["explain", "-f"]),
    "plan": (HUB, planned, ["plan", "-f"]),
    "lint": (FAULTY_HUB, linted, ["lint", "-f"]),
    "configuration": (CONFIG, configured, ["explain", [o.node("a"), o.pod()], "--config"]),
}


def block(value, **style):
    return yaml.safe_dump(value, **{"sort_keys": False, "allow_unicode": True, **style})


def crlf(text):
    return text.replace("\n", "\r\n")


def backwards(value):
    if isinstance(value, dict):
        return {key: backwards(value[key]) for key in reversed(value)}
    return list(map(backwards, value)) if isinstance(value, list) else value


def quoted(value, key=""):
    """An API server refuses a workload's count in quotes, and so does Berth."""
    if isinstance(value, dict):
        return {name: quoted(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(quoted, value))
    return str(value) if type(value) in (int, float) and key != "replicas" else value


FORMS = {
    "CRLF": lambda v: crlf(block(v)),
    "BOM": lambda v: codecs.BOM_UTF8 + block(v).encode(),
    "UTF-16LE with CRLF": lambda v: codecs.BOM_UTF16_LE + crlf(block(v)).encode("utf-16-le"),
    "UTF-16BE": lambda v: codecs.BOM_UTF16_BE + block(v).encode("utf-16-be"),
    "reordered keys": lambda v: block(backwards(v)),
    "flow style": lambda v: block(v, default_flow_style=True),
    "comments": lambda v: "# Größe: 3\n---\n" + block(v).replace("\n", "  # a: b\n\n") + "...",
    "quoted numbers": lambda v: block(quoted(v)),
    "YAML in ASCII": lambda v: block(v, allow_unicode=False),
    "JSON in ASCII": lambda v: json.dumps(backwards(v)),
    "JSON with tabs, as UTF-16": lambda v: crlf(json.dumps(v, indent="\t")).encode("utf-16"),
}


@pytest.mark.parametrize("save", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("reader", READERS)
def test_every_form_gives_the_right_answer(cli, reader, save):
    content, check, _ = READERS[reader]
    check(cli, cli.write("saved", save(content)))


DAMAGE = {
    "tabs": (lambda text: text.replace("\n  ", "\n\t"), "starts with a tab"),
    "no-break spaces": (lambda text: text.replace("\n  ", "\n\xa0\xa0"), "no-break space"),
    "a Markdown fence": (lambda text: f"```yaml\n{text}```\n", "line 1 is a Markdown fence"),
    "Windows-1252": (lambda text: b"by: Zo\xeb\n" + text.encode(), "saved:1: not UTF-8"),
    "a key given twice": (
        lambda text: "kind: A\n" + text,
        'saved:3: the key "kind" is given twice',
    ),
}


@pytest.mark.parametrize(("damage", "cause"), DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize("reader", READERS)
def test_damage_is_named(cli, reader, damage, cause):
    content, _, command = READERS[reader]
    assert cause in cli.error(*command, cli.write("saved", damage(block(content))))


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ('"replicas": "1",', 'must be a whole number, not a string: "1"; remove the quotes'),
        ('"replicas": 1,,', "not JSON: unexpected ','"),
    ],
)
def test_a_slip_in_json_is_named_with_its_line(cli, new, cause):
    text = json.dumps(HUB, indent=2).replace('"replicas": 1,', new)
    line = text[: text.index(new)].count("\n") + 1
    error = cli.error("plan", "-f", cli.write("hub.json", text))
    assert f"hub.json:{line}: " in error
    assert cause in error


def test_a_key_given_twice_in_json_does_not_hide_its_object(cli):
    text = json.dumps(HUB).replace('"weight": 3', '"weight": 3, "weight": 0')
    assert 'the key "weight" is given twice' in cli.error("lint", "-f", cli.write("hub.json", text))


@pytest.mark.parametrize("command", ["simulate", "plan"])
def test_a_kind_with_spaces_around_it_is_not_skipped(cli, command):
    text = json.dumps(CLUSTER).replace('"Pod"', '" Pod "')
    error = cli.error(command, "-f", cli.write("dump.json", text))
    assert 'kind: must be ASCII letters and digits, not " Pod "' in error
