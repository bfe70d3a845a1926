"""The differences that Berth means to have. docs/manifests.md has the same list."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.operator_parity import undo
from tests.operator_parity.pairs import Pair

DIRECT, OPERATOR, RENDER = "direct", "operator", "render --pods"


@dataclass(frozen=True)
class Allowed:
    """`refusal` is a manifest that Berth may refuse, and words that its refusal must have."""

    where: tuple[str, ...]
    difference: str
    reason: str
    undo: Callable[[Pair], None] = lambda pair: None
    refusal: tuple[str, str] | None = None


_BOTH = (DIRECT, OPERATOR)
ALLOWED = [
    Allowed(
        _BOTH,
        "Objects are named after the attempt, whatever `driver.podName` says",
        "Two runs of one manifest must not collide",
        undo.names,
    ),
    Allowed(
        _BOTH,
        "Pods have `berth.dev/` labels, and annotations against eviction",
        "Berth finds pods by the labels, and autoscalers heed the annotations",
        undo.berths_marks,
    ),
    Allowed(
        _BOTH,
        "There is no label `mutated-by-spark-operator`",
        "The operator leaves it off a pod that has a template, and Berth's all have one",
        undo.mutated_label,
    ),
    Allowed(
        _BOTH,
        "`enableServiceLinks` is false",
        "A namespace with many Services would fill each pod's environment",
        undo.service_links,
    ),
    Allowed(
        _BOTH,
        "With `sidecars`, kubectl's default container is Spark's, even if the template has others",
        "`kubectl logs` should show the job",
        undo.default_container,
    ),
    Allowed(
        _BOTH,
        "A template's `hostNetwork` brings `dnsPolicy: ClusterFirstWithHostNet`, as the field does",
        "Executors find the driver by its Service's name",
        undo.host_network,
    ),
    Allowed(
        _BOTH,
        "Executors inherit the account in the driver's template, as they do its `serviceAccount`",
        "Both spellings then mean the same",
        undo.account,
    ),
    Allowed(
        _BOTH,
        "On Spark 4.3, `allowPrivilegeEscalation` is false unless the manifest sets it",
        "It is Spark's default, which the webhook loses when it puts in a `securityContext`",
        undo.privilege_escalation,
    ),
    Allowed(
        _BOTH,
        "Of Spark's own variables, `env` replaces only `SPARK_CONF_DIR` and `SPARK_USER`",
        "Spark sets the others after any template's. Berth warns of it",
        undo.own_variables,
    ),
    Allowed(
        _BOTH,
        "A read-only root, another user id or `deps.packages` brings somewhere to write",
        "The job would fail on the [official images](images.md#what-berth-adds-and-when)",
        undo.writable_folders,
    ),
    Allowed(
        _BOTH,
        "The driver's conf has other keys for labels, variables, volumes, images and accounts",
        "Berth puts these in the pod templates, and the pods are the same",
        undo.conf_for_pods,
    ),
    Allowed(
        _BOTH,
        "YuniKorn's placeholders also have the placement and labels that a template or conf gives",
        "The operator reads only a role's own fields, so it can reserve the wrong nodes",
        undo.placeholders,
    ),
    Allowed(
        _BOTH,
        "A field that disagrees with its `sparkConf` key is refused",
        "The operator drops the key's value without a word",
        refusal=("conf-against-fields", "disagrees with `executor.cores`"),
    ),
    Allowed(
        (OPERATOR,),
        "The application has the attempt's name in labels and metrics, and selectors follow it",
        "The operator finds a pod's SparkApplication by the label `app-name`",
        undo.app_name,
    ),
    Allowed(
        (OPERATOR,),
        "A PodGroup reserves only a few bytes of memory, unless `batchSchedulerOptions` says more",
        "The operator reads Berth's `2048m` as 2 bytes. It counts `2G`, but not `2g`",
        undo.group_memory,
    ),
    Allowed(
        (DIRECT,),
        "Of the operator's labels there is only `app-name`, on pods",
        "Where an operator is still installed, its webhook would refuse a pod with the others",
        undo.operators_labels,
    ),
    Allowed(
        (DIRECT, RENDER),
        "Owners and the conf's ConfigMap are Berth's, and the driver has no `SPARK_USER`",
        "No SparkApplication or `spark-submit` is there to leave its id, time, user or address",
        undo.submission,
    ),
    Allowed(
        (DIRECT,),
        "The driver's Service has `publishNotReadyAddresses`",
        "A slow sidecar must not hide the driver from executors",
        undo.driver_service,
    ),
    Allowed(
        (DIRECT,),
        "An Ingress of `driverIngressOptions` has its own annotations and TLS",
        "The operator ignores them, and takes those of `sparkUIOptions`",
        undo.ingress_options,
    ),
    Allowed(
        (DIRECT,),
        "A PodGroup's `minResources` is by default the requests of the driver and first executors",
        "The operator reads Spark's `512m` as a fraction of a byte, and leaves out `2g`",
        undo.group_size,
    ),
    Allowed(
        (DIRECT,),
        "Kueue's labels are on the pods",
        "There is no SparkApplication for Kueue to admit",
        undo.kueue,
    ),
    Allowed(
        (DIRECT,),
        "An executor `memoryLimit` above the request is refused",
        "Spark overwrites an executor's limit, and only a webhook comes after it",
        refusal=("executor-memory-limit", "executor.memoryLimit"),
    ),
    Allowed(
        (RENDER,),
        "The executor lacks its own ConfigMap, and some of Spark's variables and defaults",
        "The running driver adds them, and none bears on placement",
        undo.made_by_a_running_driver,
    ),
]
