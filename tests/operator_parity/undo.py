"""For each allowed difference, the edit of a pair that undoes it.

Where it can, an edit makes the operator's side what Berth's should be, so that is still checked.
"""

import re

from tests.operator_parity.manifests import ROLES
from tests.operator_parity.meaning import TASK_GROUPS, amounts
from tests.operator_parity.pairs import drop, drop_labels, everything_in, rewrite, spark_of
from tests.operator_parity.role_fields import APP_NAME, K8S

_OPERATORS = "sparkoperator.k8s.io"


def names(pair):
    name, driver = pair.name, pair.operators["driver"]["metadata"]["name"]
    container = spark_of(pair.operators["driver"])["name"]

    def renamed(text, is_app_name):
        if is_app_name:
            return text
        text = re.sub(rf"^{container}(?=:/|$)", "spark-kubernetes-driver", text)
        text = text.replace(driver, f"{name}-driver").replace(pair.attempt, name)
        text = text.replace("spark-random-driver-svc", f"{name}-driver-svc")  # If it was too long.
        return re.sub("(?<=/var/data/).*", "id", text.replace(f"{name}-random", name))

    pair.operators, pair.berths = (rewrite(each, renamed) for each in pair.both)


def app_name(pair):
    def renamed(text, is_app_name):
        return text.replace(pair.name, pair.attempt) if is_app_name else text

    pair.operators = rewrite(pair.operators, renamed)


def berths_labels(pair):
    drop_labels(everything_in(pair.berths), "berth.dev/(job-id|attempt)")


def eviction(pair):
    pattern = "karpenter.sh/do-not-disrupt|cluster-autoscaler.kubernetes.io/safe-to-evict"
    for pods in pair.pods():
        operators, berths = (pod["metadata"].get("annotations", {}) for pod in pods)
        for key in filter(re.compile(pattern).fullmatch, berths.keys() - operators.keys()):
            del berths[key]


def mutated_label(pair):
    drop_labels(everything_in(pair.operators), f"{_OPERATORS}/mutated-by-spark-operator")


def operators_labels(pair):
    drop_labels(everything_in(pair.operators), f"{_OPERATORS}/(launched|created)-by-spark-operator")
    drop_labels(pair.operators.get("objects", {}).values(), APP_NAME)


def service_links(pair):
    for pod, _ in pair.pods():
        pod["spec"]["enableServiceLinks"] = False


def default_container(pair):
    for role in ROLES:
        if "sidecars" in pair.manifest["spec"][role]:
            pair.operators[role]["defaultContainer"] = spark_of(pair.operators[role])["name"]


def host_network(pair):
    for pod, _ in pair.pods():
        if pod["spec"].get("hostNetwork"):
            pod["spec"]["dnsPolicy"] = "ClusterFirstWithHostNet"


def account(pair):
    driver, executor = (pair.operators[role]["spec"] for role in ROLES)
    for field in {"serviceAccount", "serviceAccountName"} & driver.keys():
        executor.setdefault(field, driver[field])


def privilege_escalation(pair):
    for pod, _ in pair.pods():
        spark_of(pod)["securityContext"].setdefault("allowPrivilegeEscalation", False)


def own_variables(pair):
    for role in ROLES:
        if any(
            it["name"] == "SPARK_LOCAL_DIRS" for it in pair.manifest["spec"][role].get("env", ())
        ):
            spark_of(pair.operators[role])["env"]["SPARK_LOCAL_DIRS"] = "/var/data/id"


def writable_folders(pair):
    if "packages" in pair.manifest["spec"].get("deps", {}) and "conf" in pair.operators:
        pair.operators["conf"]["spark.jars.ivy"] = "/tmp/berth-ivy"
    for operators, berths in pair.pods():
        context = operators["spec"]["securityContext"] | spark_of(operators)["securityContext"]
        if context.get("readOnlyRootFilesystem"):
            drop(spark_of(berths)["volumeMounts"], "/tmp|/opt/berth/work")
            spark_of(operators)["workingDir"] = "/opt/berth/work"
        elif context.get("runAsUser", 185) != 185:
            operators["spec"]["securityContext"]["supplementalGroups"] = [185]


def dropped_settings(pair):
    if pair.name != "dropped-by-the-operator":
        return
    for pod, _ in pair.pods():
        pod["spec"]["imagePullSecrets"].append('{"name": "field"}')
    spark_of(pair.operators["executor"])["volumeMounts"]["/ssd"]["subPathExpr"] = "$(POD)"
    if conf := pair.operators.get("conf"):
        conf["spark.jars"] += ",local:///opt/app/conf.jar"
        conf[f"{K8S}.container.image.pullSecrets"] = "field,conf"
        conf["spark.driver.extraJavaOptions"] = f"-Dby=conf {conf['spark.driver.extraJavaOptions']}"


def conf_for_pods(pair):
    settings = r"(label|annotation|secrets|secretKeyRef|volumes|node\.selector|securityContext)\..*"
    pattern = (
        rf"{K8S}\.((driver|executor)\.)?({settings}|container\.image|terminationGracePeriodSeconds)"
        rf"|{K8S}\.(driverEnv\..*|authenticate\.\w+\.serviceAccountName|executor\.podNamePrefix)"
        r"|spark\.executorEnv\..*"
    )
    for outcome in pair.both:
        drop(outcome.get("conf", {}), pattern)


def measuring(pair):
    added = {
        "spark.driver.metrics.pollingInterval": "2s",
        "spark.executor.metrics.pollingInterval": "1s",
        "spark.executor.processTreeMetrics.enabled": "true",
        "spark.metrics.conf.driver.source.jvm.class": "org.apache.spark.metrics.source.JvmSource",
        f"{K8S}.executor.deleteOnTermination": "false",
    }
    if conf := pair.operators.get("conf"):
        pair.operators["conf"] = added | conf


def placeholders(pair):
    operators, berths = (it["driver"]["metadata"].get("annotations", {}) for it in pair.both)
    for name, group in operators.get(TASK_GROUPS, {}).items():
        pod = pair.operators[name.removeprefix("spark-")]
        group |= {
            key: pod["spec"][key] for key in {"nodeSelector", "affinity"} & pod["spec"].keys()
        }
        # Labels with ids are Spark's to fill in, and YuniKorn itself gives the queue.
        needed = {k: v for k, v in group.pop("labels", {}).items() if k not in ("queue", "run")}
        labels = berths.get(TASK_GROUPS, {}).get(name, {}).get("labels", {})
        is_right = needed.items() <= labels.items() <= pod["metadata"]["labels"].items()
        group["labels"] = labels if is_right else needed


def submission(pair):
    for outcome in pair.both:
        for each in everything_in(outcome):
            each["metadata"].pop("ownerReferences", None)
        for folder in ("/opt/spark/conf", "/opt/spark/pod-template"):
            source = spark_of(outcome["driver"])["volumeMounts"][folder]["volume"].pop("configMap")
            outcome.get("objects", {}).pop(f"ConfigMap {source['name']}", None)
    drop_labels(everything_in(pair.operators), f"{_OPERATORS}/submission-id")
    drop(spark_of(pair.operators["driver"])["env"], "SPARK_USER")
    if conf := pair.operators.get("conf"):
        drop(conf, rf"spark\.app\.submitTime|{K8S}\.(submission\..*|driver\.podTemplate.*)")
        conf["spark.master"] = "k8s://https://kubernetes.default.svc:443"


def driver_service(pair):
    if service := pair.operators.get("objects", {}).get(f"Service {pair.name}-driver-svc"):
        service["spec"]["publishNotReadyAddresses"] = True


def ingress_options(pair):
    for options in pair.manifest["spec"].get("driverIngressOptions", ()):
        name = f"Ingress {pair.name}-ing-{options['servicePort']}"
        if ingress := pair.operators.get("objects", {}).get(name):
            if "ingressAnnotations" in options:
                held = ingress["metadata"].get("annotations", {})
                rewriting = {key: it for key, it in held.items() if key.endswith("rewrite-target")}
                ingress["metadata"]["annotations"] = options["ingressAnnotations"] | rewriting
            if "ingressTLS" in options:
                ingress["spec"]["tls"] = options["ingressTLS"]


def group_size(pair):
    groups = [it for it in everything_in(pair.operators) if it["kind"] == "PodGroup"]
    if not groups or "resources" in pair.manifest["spec"].get("batchSchedulerOptions", {}):
        return
    keys = ("executor.instances", "dynamicAllocation.initialExecutors")
    count = max(int(pair.operators["conf"].get(f"spark.{key}", 1)) for key in keys)
    driver, executor = (amounts(spark_of(it)["resources"]["requests"]) for it, _ in pair.pods())
    total = {name: driver[name] + count * executor[name] for name in ("cpu", "memory")}
    groups[0]["spec"]["minResources"] = total


def group_memory(pair):
    found = (it for outcome in pair.both for it in everything_in(outcome))
    totals = [each["spec"]["minResources"] for each in found if each["kind"] == "PodGroup"]
    if totals and totals[-1].get("memory", 0) < 2**10:  # The last is Berth's.
        for each in totals:
            each.pop("memory", None)


def kueue(pair):
    labels = pair.manifest["metadata"].get("labels", {})
    if queue := {key: value for key, value in labels.items() if key.startswith("kueue.")}:
        driver, executor = (pair.operators[role]["metadata"] for role in ROLES)
        driver["labels"] |= queue
        executor["labels"] |= queue | {"kueue.x-k8s.io/managed": "true"}
        parent = {"kueue.x-k8s.io/pod-suspending-parent": "spark-driver"}
        executor["annotations"] = executor.get("annotations", {}) | parent


def made_by_a_running_driver(pair):
    executor = spark_of(pair.operators["executor"])
    del executor["volumeMounts"]["/opt/spark/conf"], executor["resizePolicy"]
    pattern = "SPARK_(DRIVER_URL|EXECUTOR_(ID|POD_IP|POD_NAME)|JAVA_OPT_n|RESOURCE_PROFILE_ID|USER)"
    drop(executor["env"], pattern)
    if executor["env"]["SPARK_CONF_DIR"] == "/opt/spark/conf":
        del executor["env"]["SPARK_CONF_DIR"]
