import json

import pytest
import yaml

from orchestrator.check import load_cluster, read_snapshot
from orchestrator.errors import InvalidInput
from tests.simulator.objects import node, pod, quota, taint

AWKWARD = {"spot": "true", "rack": "007", "version": "1.10", "country": "NO", "empty": "", "é": "~"}
OBJECTS = [
    node("a", labels=AWKWARD, taints=[taint("ml", "1")], unschedulable=False),
    pod("p", nodeName="a", priority=-5),
    quota({"cpu": "4"}),
    node("b"),
]
LIST = {"apiVersion": "v1", "items": OBJECTS, "kind": "List", "metadata": {"resourceVersion": ""}}


def typed_list(obj):
    item = {key: value for key, value in obj.items() if key != "kind"}
    return {"kind": f"{obj['kind']}List", "items": [item]}


FORMS = {
    "a YAML list": yaml.safe_dump(LIST, allow_unicode=True),
    "YAML documents": "---\n" + yaml.safe_dump_all(OBJECTS) + "---\n",
    "flow-style YAML": yaml.safe_dump(LIST, default_flow_style=True),
    "a JSON list": json.dumps(LIST, indent=4),
    "a JSON array": json.dumps(OBJECTS),
    "JSON objects one after another": "\n".join(map(json.dumps, OBJECTS)),
    "typed lists": "".join(json.dumps(typed_list(obj)) for obj in OBJECTS),
    "JSON documents with YAML's separator": "\n---\n".join(map(json.dumps, OBJECTS)),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_objects(text, newline, encoding):
    assert read_snapshot(text.replace("\n", newline).encode(encoding), "file") == OBJECTS


def test_unquoted_labels_and_yaml_merges_are_understood():
    text = """
    kind: List
    items:
      - &first
        kind: Node
        metadata: {name: a, labels: {spot: true, rack: 1, version: 1.10, worker: }}
        status: {allocatable: {cpu: 1.5, memory: 1Gi, pods: 10}}
      - {<<: *first, metadata: {name: b}}
    """
    first, second = read_snapshot(text.encode(), "file")
    assert first["metadata"]["labels"] == {
        "spot": "true",
        "rack": "1",
        "version": "1.10",
        "worker": "",
    }
    assert (second["metadata"], second["status"]) == ({"name": "b"}, first["status"])


@pytest.mark.parametrize("form", ["a YAML list", "a JSON list"])
def test_a_list_that_is_cut_off_anywhere_is_refused(form):
    text = FORMS[form]
    end = text.rindex("List") + 3 if form == "a YAML list" else len(text) - 1
    for length in range(0, end + 1, 3):
        with pytest.raises(InvalidInput, match=r"cut off|empty"):
            read_snapshot(text[:length].encode(), "file")


def test_documents_that_end_within_a_node_are_refused(tmp_path):
    text = yaml.safe_dump_all(OBJECTS)
    for length in range(text.rindex("apiVersion"), text.rindex("pods:")):
        (tmp_path / "cut.yaml").write_text(text[: length + 1])
        with pytest.raises(InvalidInput, match="cut off"):
            load_cluster(tmp_path / "cut.yaml")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (yaml.safe_dump_all([node("a"), pod(metadata={"uid": "u"})]).encode(), "cut off"),
        (b"", "empty"),
        (b'{"kind": "NodePoolList", "items": []}', "empty"),
        (json.dumps([node("a"), node("b") | {"kind": "NODE"}]).encode(), "'NODE' is not a kind"),
        (json.dumps([node("a"), node("")]).encode(), "metadata.name"),
        (b"# nothing\n", "empty"),
        (b"apiVersion: v1\nitems: []\nkind: List\n", "empty"),
        (b"main: job.py\n", "not a snapshot"),
        (b"NAME   STATUS\nnode-1   Ready\n", "not Kubernetes objects"),
        (b"\x1f\x8b\x08\x00\xff\xfe", "not UTF-8"),
        (json.dumps(pod()).encode(), "no nodes, only Pod"),
        (json.dumps(node("a") | {"status": {}}).encode(), "status.allocatable"),
        (json.dumps(node("a", memory="lots")).encode(), "Node a is invalid"),
        (b'{"kind": "Status", "message": "nodes is forbidden"}', "nodes is forbidden"),
        (FORMS["a YAML list"].encode() * 2, "joined without"),
    ],
)
def test_a_wrong_file_says_so(tmp_path, content, problem):
    (tmp_path / "cluster.yaml").write_bytes(content)
    with pytest.raises(InvalidInput, match=f"cluster.yaml.*{problem}") as raised:
        load_cluster(tmp_path / "cluster.yaml")
    assert "berth snapshot" in raised.value.remedy


def test_empty_typed_lists_say_that_there_is_none_of_their_kind(tmp_path):
    info = {"kind": "SnapshotInfo", "metadata": {"name": "berth"}, "listed": ["CSINode"]}
    empty = [{"kind": kind, "items": []} for kind in ("NodePoolList", "StorageClassList", "List")]
    (file := tmp_path / "cluster.yaml").write_text(yaml.safe_dump_all([info, node("a"), *empty]))
    listing = load_cluster(file).state.listing
    assert listing.listed == {"CSINode", "NodePool", "StorageClass"}


def test_a_cluster_may_have_only_node_pools_and_their_values_may_be_bare():
    text = """
    kind: NodePool
    metadata: {name: 7, deletionTimestamp: 2026-03-01T12:00:00Z, annotations: {default: true}}
    spec:
      weight: 10
      limits: {cpu: 100}
      template:
        metadata: {labels: {spot: true}}
        spec:
          requirements: [{key: generation, operator: Gt, values: [4], minValues: 1}]
          taints: [{key: ml, value: true, effect: NoSchedule}]
    """
    (pool,) = read_snapshot(text.encode(), "file")
    assert pool["metadata"] == {
        "name": "7",
        "deletionTimestamp": "2026-03-01T12:00:00Z",
        "annotations": {"default": "true"},
    }
    assert pool["spec"].pop("template") == {
        "metadata": {"labels": {"spot": "true"}},
        "spec": {
            "requirements": [
                {"key": "generation", "operator": "Gt", "values": ["4"], "minValues": 1}
            ],
            "taints": [taint("ml", "true")],
        },
    }
    assert pool["spec"] == {"weight": 10, "limits": {"cpu": 100}}


def test_a_cluster_that_has_scaled_to_zero_is_a_snapshot():
    namespace = {"kind": "Namespace", "metadata": {"name": "default"}}
    objects = [namespace, pod("waiting-for-a-node")]
    assert read_snapshot(json.dumps(objects).encode(), "file") == objects


def test_aliases_are_read_and_those_that_expand_without_bound_are_refused():
    whole = yaml.safe_dump(node("a"))
    assert read_snapshot(f"{whole}x: &x {{a: 1}}\ny: {{<<: *x}}".encode(), "s")[0]["y"] == {"a": 1}
    lists = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    with pytest.raises(InvalidInput, match="expand to over 8 MiB"):
        read_snapshot(f"{whole}a0: &a0 x\n{lists}".encode(), "s")


@pytest.mark.parametrize("start", [b"a: ", b'{"a": '])
def test_values_nested_without_bound_are_refused(start):
    with pytest.raises(InvalidInput, match="nest"):
        read_snapshot(start + b"[" * 200_000, "s")
