"""Runs the checks and the pod builders of the real spark-submit, in one JVM for many jobs."""

import contextlib
import json
import os
import subprocess

from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
from py4j.protocol import Py4JJavaError

from orchestrator.backends.local.installation import find_installation

K8S = "spark.kubernetes"


class SparkRefusal(Exception):
    """Spark threw, with this message."""


@contextlib.contextmanager
def spark_submission(folder):
    installation = find_installation(os.environ)
    port, process = launch_gateway(
        classpath=str(installation.spark_home / "jars" / "*"),
        java_path=str(installation.java_home / "bin" / "java"),
        javaopts=["-XX:TieredStopAtLevel=1", "-Xmx1g"],
        redirect_stderr=subprocess.DEVNULL,
        return_proc=True,
    )
    # Or else the garbage collector would call the JVM, even after it has gone.
    options = GatewayParameters(port=port, auto_convert=True, enable_memory_management=False)
    gateway = JavaGateway(gateway_parameters=options)
    try:
        yield Submission(gateway, folder, installation.spark_home)
    finally:
        gateway.close()
        process.kill()
        process.wait()


class Submission:
    def __init__(self, gateway, folder, spark_home):
        self._gateway, self._folder, self._home = gateway, folder, spark_home
        self._jvm = jvm = gateway.jvm
        self._spark = jvm.org.apache.spark
        for declares_keys in ("internal.config.UI", "deploy.k8s.Config", "sql.internal.SQLConf"):
            jvm.Class.forName(f"org.apache.spark.{declares_keys}$")
        self._client = self._offline_client(jvm.io.fabric8.kubernetes.client)

    @staticmethod
    def _offline_client(fabric8):
        """Spark parses templates with a client, which sends nothing."""
        config = fabric8.Config.empty()
        config.setMasterUrl("https://127.0.0.1:1")
        return fabric8.KubernetesClientBuilder().withConfig(config).build()

    def objects(self, conf, pod_spec):
        """Return all that Spark would create for a job, or raise SparkRefusal."""
        template = self._folder / "template.json"
        template.write_text(json.dumps({"apiVersion": "v1", "kind": "Pod", "spec": pod_spec}))
        settings = self._spark.SparkConf(False)
        base = {"spark.app.name": "etl", f"{K8S}.container.image": "spark"}
        base |= {f"{K8S}.{role}.podTemplateFile": str(template) for role in ("driver", "executor")}
        for key, value in (base | conf).items():
            settings.set(key, value)
        try:
            self._check(settings, conf)
            return [*self._build_driver(settings), *self._build_executor(settings)]
        except Py4JJavaError as error:
            thrown = error.java_exception
            raise SparkRefusal((thrown.getCause() or thrown).toString()) from None

    def _check(self, settings, conf):
        spark = self._spark
        settings.validateSettings()
        spark.memory.UnifiedMemoryManager.apply(settings, 1)
        for key in conf:
            if entry := spark.internal.config.ConfigEntry.findEntry(key):
                settings.get(entry)
        flags = [word for entry in conf.items() for word in ("--conf", "=".join(entry))]
        # The class is private, and builds the command of the driver's JVM.
        arguments = self._jvm.java.util.ArrayList([*flags, "--class", "Main", "main.jar"])
        builder = self._jvm.Class.forName("org.apache.spark.launcher.SparkSubmitCommandBuilder")
        make = next(it for it in builder.getDeclaredConstructors() if it.getParameterCount())
        make.setAccessible(True)
        built = make.newInstance(self._array("Object", arguments))
        home = builder.getSuperclass().getDeclaredField("childEnv")
        home.setAccessible(True)
        scala = self._jvm.scala.util.Properties.versionNumberString().rpartition(".")[0]
        home.get(built).putAll({"SPARK_HOME": str(self._home), "SPARK_SCALA_VERSION": scala})
        build = next(it for it in builder.getDeclaredMethods() if it.getName() == "buildCommand")
        build.setAccessible(True)
        build.invoke(built, self._array("Object", self._jvm.java.util.HashMap()))

    def _build_driver(self, settings):
        k8s, none = self._spark.deploy.k8s, self._jvm.scala.Option.empty()
        main = k8s.submit.JavaMainAppResource(self._jvm.scala.Some("local:///main.jar"))
        conf = k8s.KubernetesConf.createDriverConf(
            settings, "spark-1", main, "Main", self._array("String"), none
        )
        spec = k8s.submit.KubernetesDriverBuilder().buildFromFeatures(conf, self._client)
        pod = self._as_pod(spec.pod())
        # Spark's `Client` adds this last, in the call that also creates the pod.
        name = "spark-conf-volume-driver"
        pod["spec"].setdefault("volumes", []).append({"name": name, "configMap": {"name": "conf"}})
        mount = {"name": name, "mountPath": k8s.Constants.SPARK_CONF_DIR_INTERNAL()}
        pod["spec"]["containers"][-1]["volumeMounts"].append(mount)
        return [pod, *self._as_list(spec.driverKubernetesResources())]

    def _build_executor(self, settings):
        spark, none = self._spark, self._jvm.scala.Option.empty()
        settings = (
            settings.clone().set("spark.driver.host", "driver").set("spark.app.id", "spark-1")
        )
        profiles = getattr(getattr(spark.resource, "ResourceProfile$"), "MODULE$")
        profiles.clearDefaultProfile()
        profile = profiles.getOrCreateDefaultProfile(settings)
        conf = spark.deploy.k8s.KubernetesConf.createExecutorConf(settings, "1", "spark-1", none, 0)
        security = spark.SecurityManager(spark.SparkConf(False), none, None)
        builder = spark.scheduler.cluster.k8s.KubernetesExecutorBuilder()
        spec = builder.buildFromFeatures(conf, security, self._client, profile)
        return [self._as_pod(spec.pod()), *self._as_list(spec.executorKubernetesResources())]

    def _as_pod(self, parts):
        pod = self._as_json(parts.pod())
        pod["spec"].setdefault("containers", []).append(self._as_json(parts.container()))
        return pod

    def _as_list(self, objects):
        return [self._as_json(objects.apply(index)) for index in range(objects.size())]

    def _as_json(self, value):
        return json.loads(self._client.getKubernetesSerialization().asJson(value))

    def _array(self, kind, *items):
        array = self._gateway.new_array(getattr(self._jvm.java.lang, kind), len(items))
        for index, item in enumerate(items):
            array[index] = item
        return array
