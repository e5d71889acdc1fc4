"""The page stands alone, and object text stays text there and in the terminal."""

from html.parser import HTMLParser

import pytest

from tests.e2e import offline as o
from tests.e2e.offline import cli_fixture, pod  # noqa: F401
from tests.lab.objects import ZONE

MARKUP = "\"'></title></style><script>alert(1)</script><img src=x onerror=alert(1)>&lt;"
CONTROLS = "\x1b]0;title\x07\x1b[2J\x9b2J\r\nforged\u202e"
COMMANDS = pytest.mark.parametrize("command", [["explain"], ["simulate", "--survive", ZONE]])


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def named(text):
    nodes = [o.tainted(o.zoned(f"a{text}"), text, text), o.zoned(f"b{text}")]
    stuck = pod(f"web{text}", nodeSelector={text: text}, claims=[text], scheduler=text)
    return [*nodes, stuck, o.workload("Deployment", pod(f"app{text}"), 1)]


@COMMANDS
def test_the_page_has_the_map_and_the_fixes_and_loads_nothing(cli, command):
    objects = [o.zoned("node-1", "east"), o.zoned("node-2", "west"), pod(cpu="5")]
    source = cli.text(*command, objects, "-o", "html", status=1)
    page = Page(source)
    assert source.lower().startswith("<!doctype html>")
    for part in ("east", "west", "lower the cpu request from 5 to 4"):
        assert part in page.text
    assert "node-1" in source and "node-2" in source
    assert not {"src", "href"} & {name for name, _ in page.attributes}
    assert "url(" not in source and "@import" not in source


@COMMANDS
def test_markup_in_objects_stays_text(cli, command):
    plain, hostile = (
        Page(cli.text(*command, named(text), "-o", "html", status=1)) for text in ("x", MARKUP)
    )
    assert hostile.tags == plain.tags
    assert dict(hostile.attributes).keys() == dict(plain.attributes).keys()
    assert MARKUP in hostile.text


def test_markup_stays_text_in_a_comparison(cli):
    def page(text):
        objects = [o.zoned(f"a{text}"), o.zoned("b"), *o.replicas_on([f"a{text}"] * 2, text)]
        return Page(cli.text("compare", "--profile=berth", objects, "-o", "html"))

    plain, hostile = page("x"), page(MARKUP)
    assert hostile.tags == plain.tags
    assert dict(hostile.attributes).keys() == dict(plain.attributes).keys()
    assert MARKUP in hostile.text


@pytest.mark.parametrize(
    ("status", "command"),
    [
        (1, ["explain"]),
        (2, ["explain", "web"]),
        (1, ["simulate", "--survive", ZONE]),
        (1, ["simulate", "--drain", f"b{CONTROLS}"]),
        (1, ["capacity", f"pod/web{CONTROLS}"]),
    ],
    ids=["explain", "an error", "survive", "drain", "capacity"],
)
def test_objects_cannot_steer_the_terminal(cli, command, status):
    result = cli.run(*command, named(CONTROLS), status=status)
    printed = result.stdout + result.stderr
    assert not set(printed) & set("\x1b\x07\x9b\u202e")
    assert "\nforged" not in printed


def test_json_gives_such_text_back_unchanged(cli):
    assert cli.explain(named(CONTROLS))["pod"] == f"default/web{CONTROLS}"


@pytest.mark.parametrize("command", ["explain", "simulate"])
def test_the_page_has_the_texts_causes_in_its_order_and_before_the_fixes(cli, command):
    objects = [o.tainted(o.zoned("a")), o.zoned("b"), pod(cpu="5", nodeSelector={ZONE: "b"})]
    causes = "cpu: asks 5", "taint team=data", "nodeSelector wants", "checked by running again"
    text = cli.text(command, objects, status=1)
    page = Page(cli.text(command, objects, "-o", "html", status=1)).text
    assert sorted(causes, key=text.index) == sorted(causes, key=page.index) == list(causes)
