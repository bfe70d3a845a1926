"""A Spark job that loads the classes which the tests' jobs need, for the image to archive."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import urlopen

from pyspark.sql import SparkSession

POD = b"""{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"},
"spec": {"containers": [{"name": "a"}]}, "status": {"phase": "Running"}}"""


class StandInApiServer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", str(len(POD)))
        self.end_headers()
        self.wfile.write(POD)


spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 1).getOrCreate()
spark.sparkContext.range(2, numSlices=1).map(str).collect()
spark.range(2).selectExpr("id % 2 as odd").groupBy("odd").count().collect()

api = f"api/v1/applications/{spark.sparkContext.applicationId}"
for path in ("api/v1/applications", f"{api}/allexecutors", f"{api}/stages", "metrics/json/"):
    urlopen(f"{spark.sparkContext.uiWebUrl}/{path}").close()

server = HTTPServer(("127.0.0.1", 0), StandInApiServer)
threading.Thread(target=server.serve_forever, daemon=True).start()
fabric8 = spark._jvm.io.fabric8.kubernetes.client
url = f"http://127.0.0.1:{server.server_port}"
config = fabric8.ConfigBuilder().withMasterUrl(url).withOauthToken("unused").build()
kubernetes = fabric8.KubernetesClientBuilder().withConfig(config).build()
pod = kubernetes.pods().inNamespace("default").withName("a").get()
serialization = kubernetes.getKubernetesSerialization()
serialization.unmarshal(serialization.asYaml(pod.edit().build()))  # As a watch does, by its kind.
kubernetes.close()
spark.stop()
