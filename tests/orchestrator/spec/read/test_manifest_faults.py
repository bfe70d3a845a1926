import pytest

from orchestrator import InvalidInput
from tests.support.manifests import manifest_text, marked_lines, plan_text
from tests.support.servers import config_of
from tests.support.specs import MAIN, refusal_of

VOLUME = "spark.kubernetes.executor.volumes.emptyDir.a"
SPECS = {
    "a volume that both roles mount": """
        volumes:
          - {name: unused, persistentVolumeClaim: {claimName: Not_Mounted}}
          - name: inbox
            persistentVolumeClaim:
              claimName: In_Box  # here
        driver: {volumeMounts: [{name: inbox, mountPath: /inbox}]}
        executor: {volumeMounts: [{name: inbox, mountPath: /inbox}]}
    """,
    "variables in three places": """
        driver:
          envSecretKeyRefs:
            A: {name: db, key: a/b}  # here
          env:
            - {name: B, value: b}
            - name: C
              valueFrom:
                secretKeyRef: {name: My_Keys, key: c}  # here
          template:
            spec:
              containers:
                - name: main
                  env:
                    - {name: D, valueFrom: {}}  # here
    """,
    "mounts on Spark's own": """
        volumes: [{name: logging, configMap: {name: logging}}]
        driver:
          volumeMounts:
            - {name: logging, mountPath: /logging}
            - {name: logging, mountPath: /opt/spark/conf}  # here
        executor:
          configMaps:
            - {name: logging, path: /opt/spark/conf}  # here
    """,
    "two mounts at one path": """
        volumes: [{name: a, emptyDir: {}}]
        driver:
          volumeMounts: [{name: a, mountPath: /a}]
          secrets:
            - {name: keys, path: /a}  # here
    """,
    "sidecars, ports and pod fields": """
        executor:
          cores: 1
          priorityClassName: High  # here
          podSecurityContext:
            fsGroup: -1  # here
          ports:
            - {name: jmx, containerPort: 8090}
            - {name: blockmanager, containerPort: 8091}  # here
          sidecars:
            - {name: fine, image: a}
            - name: shipper
              image: a
              volumeMounts:
                - {name: logs, mountPath: /logs}  # here
    """,
    "conf and the fields that stand for it": """
        hadoopConf:
          fs.s3a.endpoint: "{{ params.endpoint }}"  # here
        sparkConf:
          spark.sql.shuffle.partitions: many  # here
        driver:
          javaOptions: -Xmx1g  # here
        deps:
          jars:
            - local:///a.jar
            - "s3a://{{ bucket }}/a.jar"  # here
    """,
    "faults that show once layers have merged": f"""
        sparkConf:
          spark.app.name: etl
          spark.driver.memory: 100m  # here
          {VOLUME}.options.medium: Memory  # here
    """,
}


def lines_of_faults(text):
    with pytest.raises(InvalidInput) as refusal:
        plan_text(text)
    return [fault.line for fault in refusal.value.faults]


@pytest.mark.parametrize("name", SPECS)
def test_each_fault_names_the_line_that_the_user_wrote(name):
    text = manifest_text(SPECS[name])
    assert lines_of_faults(text) == marked_lines(text)


def test_a_jobs_own_form_gets_its_lines_too():
    text = f"""
        main: {MAIN}
        podTemplate:
          spec:
            volumes: [{{name: a}}]
            containers:
              - name: spark
                volumeMounts:
                  - {{name: a, mountPath: /opt/spark/pod-template}}  # here
    """
    assert lines_of_faults(text) == marked_lines(text)


def test_a_volume_may_be_split_over_layers_and_a_fault_names_the_config():
    config = config_of(defaults={"sparkConf": {f"{VOLUME}.options.medium": "Memory"}})
    plan = plan_text(manifest_text(f"sparkConf: {{{VOLUME}.mount.path: /a}}"), config)
    assert plan.conf[f"{VOLUME}.mount.path"] == "/a"
    assert "The config sets this, in `defaults`" in refusal_of(plan_text, manifest_text(""), config)
