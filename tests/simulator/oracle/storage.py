"""Seeded random storage: classes, volumes, claims and attach limits, and volumes to probe with."""

from tests.simulator.oracle.case import HOSTNAME, ZONE, Dice, Json, without_empty

NAMESPACE, REGION = "spark-jobs", "topology.kubernetes.io/region"
ZONES = ("us-east-1a", "us-east-1b", "us-east-1c")
EBS, LVM, STATIC = "ebs.csi.aws.com", "topolvm.io", "kubernetes.io/no-provisioner"
RWO, RWOP, RWX = "ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"
CLAIM, VOLUME = "PersistentVolumeClaim", "PersistentVolume"
DELETED = {"deletionTimestamp": "2025-01-02T00:00:00Z"}
STORAGE_KINDS = ("StorageClass", "CSIDriver", "CSINode", "CSIStorageCapacity", "VolumeAttachment")
API_VERSIONS = {"PriorityClass": "scheduling.k8s.io/v1", "PodDisruptionBudget": "policy/v1"}
API_VERSIONS |= dict.fromkeys(STORAGE_KINDS, "storage.k8s.io/v1")
VOLUME_ODDS = {
    "zone-affinity": 8,
    "node-affinity": 4,
    "zone-label": 9,
    "shared": 2,
    "in-use": 8,
    "zonal": 8,
    "pinned": 8,
    "local": 12,
    "lvm": 11,
    "selected": 3,
    "reserved": 2,
    "disk": 4,
    "eager": 1,
    "misspelt": 1,
    "classless": 0.5,
    "half-bound": 1,
    "missing": 1.5,
    "lost": 1,
    "deleting": 1,
    "volume-gone": 1,
    "ephemeral": 1,
}


def manifest(kind: str, name: str, metadata: Json | None = None, **fields: object) -> Json:
    metadata = {"name": name, **(metadata or {})}
    if kind in ("Pod", CLAIM, "CSIStorageCapacity", "PodDisruptionBudget"):
        metadata["namespace"] = NAMESPACE
    return {"apiVersion": API_VERSIONS.get(kind, "v1"), "kind": kind, "metadata": metadata} | fields


DRIVERS = [
    manifest("CSIDriver", EBS, spec={}),
    manifest("CSIDriver", LVM, spec={"storageCapacity": True, "attachRequired": False}),
]


def only_on(key: str, *values: str) -> Json:
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}
    return {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}


def mount(claim: str) -> Json:
    return {"persistentVolumeClaim": {"claimName": claim}}


class Storage:
    """One case's storage objects. Their names start with `prefix`, so that cases can coexist."""

    def __init__(self, prefix: str, dice: Dice, zone_by_node: dict[str, str]) -> None:
        self.objects: list[Json] = []
        self._prefix, self._dice, self._zone_by_node = prefix, dice, zone_by_node
        self._zones = sorted(set(zone_by_node.values()))
        self._disk_odds = dice.choice((0, 0.2, 0.7))
        self._in_use: list[str] = []
        self._add_classes()
        limits = dice.choice(((1, 1, 2), (1, 2, 3, None), (2, 25, 25, None)))
        for node in zone_by_node:
            if dice.chance(0.93):
                self._add_csi_node(node, dice.choice(limits))
            for _ in dice.repeat(0, 1, 1, 2):
                self._add_free_volume("local", only_on(HOSTNAME, node))
            if dice.chance(0.8):
                self._add_capacity(node)
        if dice.chance(0.4):
            self._add_free_volume("pinned", only_on(ZONE, dice.choice(self._zones)))

    def bound_volumes(self, node: str, claim_odds: float) -> list[Json]:
        """Return the volumes of a pod that runs on the node."""
        dice, volumes = self._dice, []
        if dice.chance(claim_odds):
            place = only_on(ZONE, self._zone_by_node[node])
            self._in_use.append(claim := self._bound("zonal", place, dice.choice((RWO, RWOP))))
            volumes.append(mount(claim))
            if dice.chance(0.4):
                self._attach(f"{claim}-pv", node)
        if dice.chance(self._disk_odds):
            volumes.append(self.probe_volume("disk"))
        return volumes

    def probe_volume(self, kind: str) -> Json:
        """Return a volume of one of the kinds in VOLUME_ODDS."""
        if kind == "disk":
            target = {"targetPortal": "disks.example.com", "iqn": "iqn.2025-01.com.example:a"}
            return {"iscsi": {**target, "lun": 0, "readOnly": self._dice.chance(0.3)}}
        if kind == "ephemeral":
            spec = {"accessModes": [RWO], "resources": {"requests": {"storage": self._size()}}}
            return {"ephemeral": {"volumeClaimTemplate": {"spec": spec}}}
        return mount(self._probe_claim(kind))

    def _probe_claim(self, kind: str) -> str:
        dice = self._dice
        zones = dice.sample(ZONES, 2) if dice.chance(0.3) else [dice.choice(self._zones)]
        node = dice.choice(list(self._zone_by_node))
        match kind:
            case "missing":
                return f"{self._prefix}-missing"
            case "in-use" if self._in_use:
                return dice.choice(self._in_use)
            case "local" if dice.chance(0.25):
                return self._claim(kind, selector={"matchLabels": {"disk": "ssd"}})
            case "zonal" | "pinned" | "local" | "lvm" | "eager":
                return self._claim(kind)
            case "misspelt" | "classless":
                return self._claim("zonall" if kind == "misspelt" else "")
            case "selected":
                annotations = {"volume.kubernetes.io/selected-node": node}
                return self._claim(dice.choice(("zonal", "lvm")), {"annotations": annotations})
            case "reserved":
                name = self._claim("local")
                spec = {"claimRef": {"namespace": NAMESPACE, "name": name}}
                self._volume("local", only_on(HOSTNAME, node) | spec, phase="Available")
                return name
            case "node-affinity":
                return self._bound("local", only_on(HOSTNAME, node if dice.chance(0.8) else "gone"))
            case "zone-label":
                key = ZONE if dice.chance(0.7) else "failure-domain.beta.kubernetes.io/zone"
                region = dice.choices(({}, {REGION: "us-east-1"}, {REGION: "us-west-2"}), (6, 3, 1))
                return self._bound("eager", {}, labels={key: "__".join(zones), **region[0]})
            case "shared":
                return self._bound(kind, {}, RWX)
        name = self._bound("zonal", only_on(ZONE, *zones), dice.choice((RWO, RWOP)))
        claim = self.objects[-2]
        if kind in ("lost", "volume-gone"):
            self.objects.pop()
            claim["status"]["phase"] = "Lost" if kind == "lost" else "Bound"
        elif kind == "deleting":
            claim["metadata"] |= DELETED
        elif kind == "half-bound":
            del claim["metadata"]["annotations"], claim["status"]
        return name

    def _add_classes(self) -> None:
        drivers = {"zonal": EBS, "eager": EBS, "local": STATIC, "lvm": LVM, "pinned": EBS}
        for name, driver in drivers.items():
            mode = "Immediate" if name == "eager" else "WaitForFirstConsumer"
            self._add("StorageClass", self._own(name), provisioner=driver, volumeBindingMode=mode)
        zones = {"key": ZONE, "values": self._dice.some(ZONES, 1, 2)}
        self.objects[-1]["allowedTopologies"] = [{"matchLabelExpressions": [zones]}]

    def _add_csi_node(self, node: str, limit: int | None) -> None:
        driver = without_empty(name=EBS, nodeID=node, allocatable=without_empty(count=limit))
        self._add("CSINode", node, spec={"drivers": [driver, {"name": LVM, "nodeID": node}]})
        if self._dice.chance(0.15):  # Still attached, though its pod is gone.
            place = only_on(ZONE, self._zone_by_node[node])
            self._attach(self._volume("zonal", place, phase="Released"), node)

    def _add_capacity(self, node: str) -> None:
        dice = self._dice
        topology = {HOSTNAME: node} if dice.chance(0.85) else {ZONE: dice.choice(ZONES)}
        fields = without_empty(
            capacity=dice.chance(0.9) and self._size(),
            maximumVolumeSize=dice.chance(0.3) and self._size(),
            storageClassName=self._own("lvm"),
            nodeTopology={"matchLabels": topology},
        )
        self._add("CSIStorageCapacity", self._fresh("capacity"), **fields)

    def _add_free_volume(self, storage_class: str, place: Json) -> None:
        dice = self._dice
        flaws: tuple[Json, ...] = ({}, {"volumeMode": "Block"}, {"accessModes": [RWX]})
        spec = {"capacity": {"storage": self._size()}, **dice.choices(flaws, (12, 1, 1))[0]}
        if dice.chance(0.06):
            spec["claimRef"] = {"namespace": NAMESPACE, "name": "another-claim"}
        metadata: Json = {"labels": {"disk": dice.choice(("ssd", "hdd"))}}
        metadata |= DELETED if dice.chance(0.05) else {}
        phase = "Released" if dice.chance(0.06) else "Available"
        self._volume(storage_class, place | spec, metadata, phase)

    def _attach(self, volume: str, node: str) -> None:
        spec = {"attacher": EBS, "nodeName": node, "source": {"persistentVolumeName": volume}}
        self._add("VolumeAttachment", self._fresh("attachment"), spec=spec)

    def _volume(
        self, storage_class: str, spec: Json, metadata: Json | None = None, phase: str = "Bound"
    ) -> str:
        name = f"{spec['claimRef']['name']}-pv" if phase == "Bound" else self._fresh("pv")
        nfs = {"server": "files.example.com", "path": "/"}
        sources: Json = {"local": {"local": {"path": f"/mnt/{name}"}}, "shared": {"nfs": nfs}}
        defaults = {
            "storageClassName": self._own(storage_class),
            "capacity": {"storage": "100Gi"},
            "accessModes": [RWO],
            **sources.get(storage_class, {"csi": {"driver": EBS, "volumeHandle": name}}),
        }
        return self._add(VOLUME, name, metadata, spec=defaults | spec, status={"phase": phase})

    def _claim(self, storage_class: str, metadata: Json | None = None, **spec: object) -> str:
        defaults = without_empty(
            storageClassName=storage_class and self._own(storage_class),
            accessModes=[RWOP if self._dice.chance(0.15) else RWO],
            resources={"requests": {"storage": self._size()}},
        )
        return self._add(CLAIM, self._fresh("pvc"), metadata, spec=defaults | spec)

    def _bound(
        self, storage_class: str, place: Json, mode: str = RWO, labels: Json | None = None
    ) -> str:
        """Add a claim and then the volume that it is bound to, and return the claim's name."""
        metadata = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        size = {"requests": {"storage": "100Gi"}}
        name = self._claim(storage_class, metadata, accessModes=[mode], resources=size)
        self.objects[-1]["spec"]["volumeName"] = f"{name}-pv"
        self.objects[-1]["status"] = {"phase": "Bound"}
        spec = {"accessModes": [mode], "claimRef": {"namespace": NAMESPACE, "name": name}}
        self._volume(storage_class, place | spec, without_empty(labels=labels))
        return name

    def _add(self, kind: str, name: str, metadata: Json | None = None, **fields: object) -> str:
        self.objects.append(manifest(kind, name, metadata, **fields))
        return name

    def _own(self, name: str) -> str:
        return f"{self._prefix}-{name}"

    def _fresh(self, stem: str) -> str:
        return self._own(f"{stem}-{len(self.objects)}")

    def _size(self) -> str:
        return self._dice.choice(("10Gi", "50Gi", "100G", "100Gi", "100Gi", "500Gi"))
