"""SparkApplications as text, for tests of how they are read and of the lines that faults name."""

import textwrap

from orchestrator.plan import make_plan
from orchestrator.spec import Config, read_jobs
from orchestrator.spec.read.job import JobReader
from tests.support.specs import MAIN

HEAD = f"""\
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {{name: etl}}
spec:
  type: Python
  sparkVersion: 4.0.0
  image: spark
  mainApplicationFile: {MAIN}
"""


def manifest_text(spec):
    """Return a manifest whose `spec` ends with these lines."""
    return HEAD + textwrap.indent(textwrap.dedent(spec).lstrip("\n"), "  ")


def read_spec(spec):
    return read_jobs(manifest_text(spec).encode())


def plan_text(text, config=None):
    """Plan a file's one job, or raise all its faults with their lines, as the command line does."""
    reader, plan = JobReader(text.encode()), None
    for document in reader.documents:
        with reader.collecting(document):
            plan = make_plan(config or Config(), document.job)
    reader.finish()
    return plan


def marked_lines(text):
    """Return the numbers of the lines that end in `# here`."""
    return [at for at, line in enumerate(text.splitlines(), 1) if line.endswith("# here")]
