"""Stand-ins for autoscalers: their events' reasons and messages, worded as in their source."""

NOMINATED = "Nominated", "Pod should schedule on: nodeclaim/spot-abcde"
RENOMINATED = "Nominated", "Pod should schedule on: nodeclaim/spot-vwxyz, node/ip-10-0-0-7"
SOLD_OUT = "InsufficientCapacityError", "NodeClaim spot-abcde event: UnfulfillableCapacity"
TRIGGERED = "TriggeredScaleUp", "pod triggered scale-up: [{batch 1->3 (max: 10)}]"


def karpenter_refuses(*causes):
    return "FailedScheduling", f"Failed to schedule pod, {'; '.join(causes)}"


def not_triggered(*causes):
    return "NotTriggerScaleUp", f"pod didn't trigger scale-up: {', '.join(causes)}"


def gke_failed(cause):
    return "FailedScaleUp", (
        f"Node scale up in zones us-central1-a associated with this pod failed: {cause}. "
        "Pod is at risk of not being scheduled."
    )


async def report(plane, subject, reason, message, at):
    """Create an event as client-go would: one about a NodeClaim goes in `default`."""
    metadata = subject["metadata"]
    reference = {key: metadata[key] for key in ("name", "namespace", "uid") if key in metadata}
    is_normal = reason in ("Nominated", "TriggeredScaleUp", "NotTriggerScaleUp", "Evicted")
    event = {
        "kind": "Event",
        "metadata": {"generateName": "event-", "namespace": metadata.get("namespace", "default")},
        "involvedObject": {"kind": subject.get("kind", "Pod"), **reference},
        "lastTimestamp": f"{at:%FT%TZ}",
        "type": "Normal" if is_normal else "Warning",
    }
    await plane.create(event | {"reason": reason, "message": message})
