"""The differences that Berth means to have. docs/manifests.md has the same list."""

from dataclasses import dataclass

from tests.operator_parity import undo

DIRECT, OPERATOR, RENDER = "direct", "operator", "render --pods"
_BOTH = (DIRECT, OPERATOR)


@dataclass(frozen=True)
class Refusal:
    """A manifest that Berth may refuse, and words that the refusal must have."""

    manifest: str
    words: str


@dataclass(frozen=True)
class Allowed:
    """The differences of one cause. Each part is a Refusal, or a function of `undo`."""

    where: tuple[str, ...]
    difference: str
    reason: str
    parts: tuple


ALLOWED = [
    Allowed(
        _BOTH,
        "Objects have the attempt's name, even with `driver.podName`, and `berth.dev/` labels. "
        "Spark's container has its usual name",
        "Berth finds a run by these, and two runs of a manifest must not collide",
        (undo.names, undo.berths_labels),
    ),
    Allowed(
        _BOTH,
        "Pods have annotations against eviction, and `enableServiceLinks: false`. A template's "
        "`hostNetwork` sets `dnsPolicy`, and executors inherit the driver template's account. "
        "With `sidecars`, kubectl's default container is always Spark's",
        "These are Berth's defaults for every job. The operator does the last three too, but not "
        "for what a template holds",
        (
            undo.eviction,
            undo.service_links,
            undo.host_network,
            undo.account,
            undo.default_container,
        ),
    ),
    Allowed(
        _BOTH,
        "The driver's conf has other keys for labels, variables, volumes, images and accounts, and "
        "no pod has the label `mutated-by-spark-operator`",
        "Berth puts these settings in pod templates",
        (undo.conf_for_pods, undo.mutated_label),
    ),
    Allowed(
        _BOTH,
        "Unless the manifest sets them, the conf has the keys for measuring, and "
        "`deleteOnTermination` is false",
        "Berth [measures use](sizing.md#how-it-is-measured), and deletes executors once it has "
        "their output",
        (undo.measuring,),
    ),
    Allowed(
        _BOTH,
        "Of Spark's own variables, `env` replaces only `SPARK_CONF_DIR` and `SPARK_USER`. On Spark "
        "4.3, `allowPrivilegeEscalation` is false unless the manifest sets it",
        "Spark sets these after it reads a template, where the webhook comes after Spark",
        (undo.own_variables, undo.privilege_escalation),
    ),
    Allowed(
        _BOTH,
        "A read-only root, another user id or `deps.packages` brings somewhere to write",
        "The job would fail on the [official images](images.md#what-berth-adds-and-when)",
        (undo.writable_folders,),
    ),
    Allowed(
        _BOTH,
        "Jars, pull secrets and Java options in conf join those of `deps`, `imagePullSecrets` and "
        "`monitoring`. A local dir keeps its `subPathExpr`. YuniKorn's placeholders have the "
        "placement and labels that a template or conf gives",
        "The operator drops these without a word",
        (undo.dropped_settings, undo.placeholders),
    ),
    Allowed(
        _BOTH,
        "A size or a count that disagrees with its `sparkConf` key is refused",
        "The operator lets the field win, though either may be the one that was meant",
        (Refusal("conf-against-fields", "disagrees with `executor.cores`"),),
    ),
    Allowed(
        (OPERATOR,),
        "The application has the attempt's name in labels and metrics, and selectors follow it",
        "The operator finds a pod's SparkApplication by the label `app-name`",
        (undo.app_name,),
    ),
    Allowed(
        (OPERATOR,),
        "A PodGroup reserves only a few bytes of memory, unless `batchSchedulerOptions` says more",
        "The operator reads Berth's `2048m` as 2 bytes. It counts `2G`, but not `2g`",
        (undo.group_memory,),
    ),
    Allowed(
        (DIRECT,),
        "Owners and the conf's ConfigMap are Berth's. Of the operator's labels there is only "
        "`app-name`, on pods. Kueue's labels are on pods. The driver has no `SPARK_USER`, and its "
        "conf nothing of the submission",
        "There is no SparkApplication and no `spark-submit`",
        (undo.submission, undo.operators_labels, undo.kueue),
    ),
    Allowed(
        (DIRECT,),
        "The driver's Service has `publishNotReadyAddresses`. An Ingress of `driverIngressOptions` "
        "has its own annotations and TLS. A PodGroup reserves what the first pods request",
        "Under the operator a slow sidecar hides the driver, those options are ignored, and the "
        "total is wrong",
        (undo.driver_service, undo.ingress_options, undo.group_size),
    ),
    Allowed(
        (DIRECT,),
        "An executor `memoryLimit` above the request is refused",
        "Spark overwrites an executor's limit, and only a webhook comes after it",
        (Refusal("executor-memory-limit", "executor.memoryLimit"),),
    ),
    Allowed(
        (RENDER,),
        "Pods lack owners, the submission's id, Spark's own ConfigMaps, and some of its variables "
        "and defaults",
        "They are made as the job starts, and none bears on placement",
        (undo.submission, undo.made_by_a_running_driver),
    ),
]
