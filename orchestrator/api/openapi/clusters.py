"""What the routes of clusters take and give."""

from __future__ import annotations

from orchestrator.api.openapi.builders import TEXT, as_json, parameter, ref, route
from orchestrator.spec.fields import Json


def paths() -> Json:
    def steer(name: str, summary: str, description: str, conflict: str = "") -> Json:
        refusals = {400: "There is no such cluster.", 403: "The caller is not an admin."}
        post = route(
            summary,
            [parameter("name", "path", TEXT, "The cluster's name.")],
            {200: as_json(ref("ClusterStatus"))},
            name=name,
            description=f"{description} A repeat changes nothing.",
            meanings=refusals | ({409: conflict} if conflict else {}),
        )
        return {"post": post}

    listed = route(
        "List clusters",
        [],
        {200: as_json(ref("ClusterList"))},
        name="listClusters",
        description="A config with no `clusters` has one, `default`.",
    )
    one = "/v1/clusters/{name}"
    return {
        "/v1/clusters": {"get": listed},
        f"{one}/drain": steer(
            "drainCluster", "Drain a cluster", "It gets no new jobs, and its live ones carry on."
        ),
        f"{one}/resume": steer(
            "resumeCluster", "Resume a cluster", "It takes jobs again, after a drain or a loss."
        ),
        f"{one}/declare-lost": steer(
            "declareClusterLost",
            "Declare a cluster lost",
            "Its live jobs are queued again, and may run twice. It is closed until it is resumed.",
            conflict="The cluster answers.",
        ),
    }
