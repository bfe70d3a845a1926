"""Seeded random clusters where pods contend for volumes, or for room by their priorities."""

from tests.simulator.objects import away_from, near, spread
from tests.simulator.oracle.case import HOSTNAME, ZONE, Dice, Json, bare_container, without_empty
from tests.simulator.oracle.storage import DRIVERS, REGION, VOLUME_ODDS, ZONES, Storage, manifest

PROBES_PER_CASE = 12
POOL = "example.com/pool"
PRIORITIES = {"idle": -10, "low": 100, "normal": 1000, "high": 10_000, "urgent": 100_000}
PATIENT = {"normal-patient": 1000, "urgent-patient": 100_000}  # These never preempt.

COMMON = [
    *(manifest("PriorityClass", name, value=value) for name, value in PRIORITIES.items()),
    *(manifest("PriorityClass", n, value=v, preemptionPolicy="Never") for n, v in PATIENT.items()),
    manifest("PriorityClass", "standard", value=500, globalDefault=True),
    *DRIVERS,
]


class Contention:
    """One cluster and its probes. Two in three are about preemption, and have full nodes.

    Of those, some have volumes, and some have host ports, pod affinity and spread. No two pods
    share a start time, so the choice of victims never ends in a tie.
    """

    def __init__(self, seed: int, index: int) -> None:
        self.id = f"s{seed}-{index:04d}"
        self.is_ranked = index % 3 > 0
        self._dice = dice = Dice(self.id)
        self._has_pod_rules = index % 3 == 2
        self._start_times = dice.sample(range(60 * 24), 200)
        self._zones = ZONES[: dice.choice((1, 2, 2, 3, 3, 3))]
        zones = {f"{self.id}-n{n}": dice.choice(self._zones) for n in range(dice.randint(3, 8))}
        has_storage = not self.is_ranked or index % 6 == 4
        self._storage = Storage(self.id, dice, zones) if has_storage else None
        self.nodes = [self._node(name, zone) for name, zone in zones.items()]
        self.pods: list[Json] = []
        for node in self.nodes:
            self._fill(node["metadata"]["name"], int(node["status"]["allocatable"]["cpu"]))
        # Those of a preemption case that turn out to fit are dropped, so it has spares.
        self.probes = [self._probe(n) for n in range(PROBES_PER_CASE * (1 + self.is_ranked))]
        self.others = [*(self._storage.objects if self._storage else ())]
        self.others += [self._budget(n) for n in dice.repeat(0, 1, 2) if self.is_ranked]

    def _node(self, name: str, zone: str) -> Json:
        dice = self._dice
        labels = {HOSTNAME: name, POOL: dice.choice(("spark", "spark", "general"))}
        places: list[Json] = [{ZONE: zone, REGION: "us-east-1"}, {REGION: "us-east-1"}, {}]
        labels |= dice.choices(places, (22, 1, 1))[0]
        taints = [{"key": "dedicated", "value": "spark", "effect": "NoSchedule"}]
        spec = without_empty(taints=dice.chance(0.2) and taints, unschedulable=dice.chance(0.05))
        cpus = dice.choice((4, 8, 8, 16))
        room = {"cpu": str(cpus), "memory": f"{cpus * 4}Gi", "pods": "58"}
        ready = [{"type": "Ready", "status": "True"}]
        status = {"capacity": room, "allocatable": room, "conditions": ready}
        return manifest("Node", name, {"labels": labels}, spec=spec, status=status)

    def _fill(self, node: str, cpus: int) -> None:
        dice, storage = self._dice, self._storage
        left = cpus - dice.choice((0, 0, 1)) if self.is_ranked else dice.randint(0, 3)
        has_port = False  # The scheduler's set of a node's ports can't count two holders.
        while left:
            share = min(left, dice.choice((1, 2, 3, 4, cpus // 2)) if self.is_ranked else 1)
            volumes = storage.bound_volumes(node, 0.4 if self.is_ranked else 0.7) if storage else []
            rank = dice.choice(("", "idle", "low", "low", "normal", "normal-patient", "high"))
            pod = self._pod(f"bound-{len(self.pods)}", share, volumes, rank)
            pod["spec"]["nodeName"] = node
            hour, minute = divmod(self._start_times.pop(), 60)
            phase = "Succeeded" if dice.chance(0.02 if self.is_ranked else 0.1) else "Running"
            pod["status"] = {"phase": phase, "startTime": f"2025-01-01T{hour:02}:{minute:02}:00Z"}
            if self._has_pod_rules and dice.chance(0.08):
                pod["spec"]["affinity"] = away_from(self._app())
            if self._has_pod_rules and not has_port and (has_port := dice.chance(0.3)):
                _add_port(pod)
            self.pods.append(pod)
            left -= share

    def _probe(self, number: int) -> Json:
        dice, volumes = self._dice, []
        if self._storage:
            odds = {"in-use": 2, "zonal": 2, "disk": 1} if self.is_ranked else VOLUME_ODDS
            for kind in dice.choices([*odds], [*odds.values()], k=dice.choice((1, 1, 2))):
                if (volume := self._storage.probe_volume(kind)) not in volumes:
                    volumes.append(volume)
        sizes = (1, 2, 2, 3, 4, 4, 6, 8, 12, 20) if self.is_ranked else (1, 1, 1, 1, 2, 6)
        rank = dice.choice(("", "", *PRIORITIES, *PATIENT, "normal", "high", "high", "urgent"))
        pod = self._pod(f"probe-{number}", dice.choice(sizes), volumes, rank)
        if dice.chance(0.2):
            selectors = ({POOL: "spark"}, {POOL: "general"}, {ZONE: dice.choice(self._zones)})
            pod["spec"]["nodeSelector"] = dice.choice(selectors)
        if dice.chance(0.65):
            pod["spec"]["tolerations"] = [{"key": "dedicated", "operator": "Exists"}]
        if self._has_pod_rules:
            self._add_pod_rules(pod)
        return pod

    def _add_pod_rules(self, pod: Json) -> None:
        dice, spec = self._dice, pod["spec"]
        if dice.chance(0.3):
            _add_port(pod)
        if dice.chance(0.5):
            rule = dice.choice((near, away_from, away_from))
            spec["affinity"] = rule(self._app(), dice.choice((HOSTNAME, HOSTNAME, ZONE)))
        if dice.chance(0.4):
            spec["topologySpreadConstraints"] = spread(self._app(), dice.choice((HOSTNAME, ZONE)))

    def _pod(self, name: str, cpus: int, volumes: list[Json], rank: str) -> Json:
        memory = f"{cpus * self._dice.choice((1024, 2048, 4096))}Mi"
        named = [{"name": f"spark-local-dir-{n}", **volume} for n, volume in enumerate(volumes, 1)]
        container = bare_container("spark") | without_empty(
            resources={"requests": {"cpu": str(cpus), "memory": memory}},
            volumeMounts=[{"name": it["name"], "mountPath": f"/{it['name']}"} for it in named],
        )
        spec = without_empty(
            containers=[container], volumes=named, priorityClassName=self.is_ranked and rank
        )
        return manifest("Pod", f"{self.id}-{name}", {"labels": self._app()}, spec=spec)

    def _budget(self, number: int) -> Json:
        selector = {"matchLabels": self._app()} if self._dice.chance(0.9) else {}
        return manifest(
            "PodDisruptionBudget",
            f"{self.id}-budget-{number}",
            spec={"maxUnavailable": 1, "selector": selector},
            status={"disruptionsAllowed": self._dice.randint(0, 2)},
        )

    def _app(self) -> Json:
        return {"app": f"{self.id}-app{self._dice.randint(0, 2)}"}


def _add_port(pod: Json) -> None:
    pod["spec"]["containers"][0]["ports"] = [{"containerPort": 4040, "hostPort": 4040}]
