"""Builds a driver's first executor with Spark's own code, from the files that the driver mounts."""

import contextlib
import json
import os
import posixpath
from pathlib import Path
from unittest import mock

from pyspark.java_gateway import launch_gateway

from tests.support.artifacts import SPARK_HOME
from tests.support.jdk import jdk_home

QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
# Spark would otherwise put this machine's user in pods, and look up its host name.
SPARK_ENV = {
    "SPARK_USER": "spark",
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_SUBMIT_OPTS": QUICK_JVM,
    "SPARK_LAUNCHER_OPTS": QUICK_JVM,
}
_TEMPLATE_KEY = "spark.kubernetes.executor.podTemplateFile"


def spark_container(pod):
    """Return the container to which Spark has added. A template may have given it any name."""
    (found,) = [
        each
        for each in pod["spec"]["containers"]
        if any(variable["name"] == "SPARK_APPLICATION_ID" for variable in each.get("env", ()))
    ]
    return found


def mounted_file(pod, objects, path):
    """Return the text that a ConfigMap gives Spark's container at the path."""
    folder, name = posixpath.split(path)
    mount = next(it for it in spark_container(pod)["volumeMounts"] if it["mountPath"] == folder)
    source = next(it for it in pod["spec"]["volumes"] if it["name"] == mount["name"])["configMap"]
    (key,) = [it["key"] for it in source["items"] if it["path"] == name]
    (data,) = [
        each["data"]
        for each in objects
        if (each["kind"], each["metadata"]["name"]) == ("ConfigMap", source["name"])
    ]
    return data[key]


def _scala_object(package, name):
    return getattr(getattr(package, f"{name}$"), "MODULE$")


class ExecutorBuilder:
    """Spark's classes in a JVM, which has no SparkContext and sends no request."""

    def __init__(self, jvm, api_url, folder):
        self._jvm, self._spark, self._folder = jvm, jvm.org.apache.spark, Path(folder)
        self._fabric8 = jvm.io.fabric8.kubernetes
        self._json = self._fabric8.client.utils.Serialization
        config = self._fabric8.client.Config.empty()
        config.setMasterUrl(api_url)
        # Spark uses it only to parse the template.
        self._client = self._fabric8.client.KubernetesClientBuilder().withConfig(config).build()

    def conf_of(self, driver, objects):
        """Return the conf that the driver would read."""
        arguments = spark_container(driver)["args"]
        path = arguments[arguments.index("--properties-file") + 1]
        file = self._save("spark.properties", mounted_file(driver, objects, path))
        properties = _scala_object(self._spark.util, "Utils").getPropertiesFromFile(file)
        as_map = self._jvm.scala.jdk.javaapi.CollectionConverters.asJava(properties)
        return json.loads(self._json.asJson(as_map))

    def build(self, driver, objects, properties):
        """Return the executor's pod, and the claims that Spark would create with it."""
        conf = self._spark.SparkConf(False)
        template = mounted_file(driver, objects, properties[_TEMPLATE_KEY])
        for key, value in (properties | {_TEMPLATE_KEY: self._save("pod.yml", template)}).items():
            conf.set(key, value)
        profiles = _scala_object(self._spark.resource, "ResourceProfile")
        profiles.clearDefaultProfile()  # It is cached for the life of the JVM.
        profile = profiles.getOrCreateDefaultProfile(conf)
        option = self._jvm.scala.Option
        owner = option.apply(self._json.unmarshal(json.dumps(driver)))
        executor_conf = _scala_object(self._spark.deploy.k8s, "KubernetesConf").createExecutorConf(
            conf, "1", properties["spark.app.id"], owner, profile.id()
        )
        manager = self._spark.SecurityManager
        security = manager(conf, option.empty(), getattr(manager, "$lessinit$greater$default$3")())
        builder = self._spark.scheduler.cluster.k8s.KubernetesExecutorBuilder()
        built = builder.buildFromFeatures(executor_conf, security, self._client, profile)
        pod = json.loads(self._json.asJson(built.pod().pod()))
        container = json.loads(self._json.asJson(built.pod().container()))
        pod["spec"]["containers"] = [*pod["spec"].get("containers", ()), container]
        claims = built.executorKubernetesResources()
        return pod, [json.loads(self._json.asJson(claims.apply(n))) for n in range(claims.size())]

    def _save(self, name, text):
        (self._folder / name).write_text(text, encoding="utf-8")
        return str(self._folder / name)


@contextlib.contextmanager
def executor_builder(api_url, folder):
    env = {"PATH": os.environ["PATH"], "JAVA_HOME": str(jdk_home()), "SPARK_HOME": str(SPARK_HOME)}
    with mock.patch.dict(os.environ, env | SPARK_ENV, clear=True):
        gateway = launch_gateway()
    try:
        gateway.jvm.org.apache.logging.log4j.core.config.Configurator.setRootLevel(
            gateway.jvm.org.apache.logging.log4j.Level.ERROR
        )
        yield ExecutorBuilder(gateway.jvm, api_url, folder)
    finally:
        gateway.shutdown()
        gateway.proc.stdin.close()  # The JVM exits at the end of its input.
        gateway.proc.wait()
