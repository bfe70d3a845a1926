"""Random requests, limits and host ports, spelt in every way that the API takes."""

from collections.abc import Sequence
from decimal import Decimal

from tests.simulator.oracle.case import (
    GI,
    GPU,
    HUGEPAGES,
    MI,
    STORAGE,
    Amounts,
    Case,
    Json,
    bare_container,
    without_empty,
)


def spell(case: Case, resource: str, amount: int) -> str | int | float:
    """One of the many exact ways to write a quantity."""
    if resource == "cpu":
        cores = Decimal(amount) / 1000
        number = amount // 1000 if amount % 1000 == 0 else float(cores)
        ways: list[str | int | float] = [f"{amount}m", f"{amount}m", f"{cores:f}", number]
        return case.dice.choice([*ways, f"{amount}e-3"] if case.dice.chance(0.2) else ways)
    ways = [str(amount), amount]
    if resource not in ("pods", GPU):
        units = {"Ki": 2**10, "Mi": MI, "Gi": GI, "k": 10**3, "M": 10**6, "G": 10**9}
        for suffix, unit in {**units, "e6": 10**6, "E9": 10**9}.items():
            if amount * 4 % unit == 0:
                ways += [f"{Decimal(amount) / unit:f}{suffix}"] * 2
    return case.dice.choice(ways)


def spell_all(case: Case, amounts: Amounts) -> Json:
    return {resource: spell(case, resource, amount) for resource, amount in amounts.items()}


def share_of(case: Case, free: Amounts, share: float) -> Amounts:
    """Roughly that share of some of the free resources, in round numbers."""
    byte_step = case.dice.choice((MI, 256 * MI, 10**6, 250 * 10**6))
    steps = {"cpu": 50, "memory": byte_step, STORAGE: byte_step, GPU: 1, HUGEPAGES: 2 * MI}
    odds = {"cpu": 0.9, "memory": 0.9, STORAGE: 0.3, GPU: 0.5, HUGEPAGES: 0.3}
    return {
        resource: round(free[resource] * share * case.dice.uniform(0.6, 1) / step) * step
        for resource, step in steps.items()
        if resource in free and case.dice.chance(odds[resource])
    }


def random_probe_demand(case: Case) -> Amounts:
    nodes = list(case.free.values())
    demand = share_of(case, case.dice.choice(nodes), case.dice.choice((0.2, 0.5, 1, 1.5, 3)))
    if case.dice.chance(0.35):  # Exactly what the roomiest node has left, or one unit more.
        resource = case.dice.choice(("cpu", "memory", STORAGE))
        demand[resource] = max(free[resource] for free in nodes) + case.dice.randint(0, 1)
    if case.dice.chance(0.12):
        demand[GPU] = case.dice.choice((0, 1, 1, 2, 4))
    if case.dice.chance(0.08):
        demand[HUGEPAGES] = case.dice.choice((128 * MI, GI, 4 * GI))
    return demand


def add_resources(case: Case, spec: Json, demand: Amounts) -> None:
    divisible = {key: demand[key] for key in ("cpu", "memory", STORAGE) if key in demand}

    def part(quarters: int) -> Amounts:
        return {resource: amount * quarters // 4 for resource, amount in divisible.items()}

    helper = part(1) if case.dice.chance(0.3) else {}
    main = {resource: amount - helper.get(resource, 0) for resource, amount in demand.items()}
    spec["containers"] = [random_sized_container(case, "main", main)]
    if helper or case.dice.chance(0.1):
        spec["containers"].append(random_sized_container(case, "helper", helper))
    for number in case.dice.repeat(0, 0, 0, 0, 1, 2, 3):
        if case.dice.chance(0.45):
            container = random_sized_container(case, f"sidecar-{number}", part(1))
            container["restartPolicy"] = "Always"
        else:
            container = random_sized_container(
                case, f"init-{number}", part(case.dice.randint(1, 6))
            )
        spec.setdefault("initContainers", []).append(container)


def random_sized_container(case: Case, name: str, demand: Amounts) -> Json:
    if HUGEPAGES in demand:  # The API wants cpu or memory next to huge pages.
        demand = {"memory": 64 * MI, **demand}
    requests: Json = {}
    limits: Json = {}
    for resource, amount in demand.items():
        overcommittable = resource not in (GPU, HUGEPAGES)
        style = case.dice.choice(("limit", "equal", "request", "request", "burstable"))
        if style != "limit":
            requests[resource] = spell(case, resource, amount)
        if style in ("limit", "equal") or not overcommittable:
            limits[resource] = spell(case, resource, amount)
        elif style == "burstable":
            limits[resource] = spell(case, resource, amount * 2)
    if "memory" in requests and "memory" not in limits and case.dice.chance(0.05):
        requests["memory"] = case.dice.choice(("512m", "0.1Gi"))  # Fractions of a byte.
    if "cpu" in requests and "cpu" not in limits and case.dice.chance(0.05):
        requests["cpu"] = case.dice.choice(("100u", "0.2505", "0"))  # Finer than a millicore.
    resources = without_empty(requests=requests, limits=limits)
    return {**bare_container(name), **without_empty(resources=resources)}


def add_ports(case: Case, spec: Json, numbers: Sequence[int]) -> None:
    host_network = case.dice.chance(0.25)
    spec.update(without_empty(hostNetwork=host_network))
    for number in numbers:
        port: Json = {"containerPort": number}
        if case.dice.chance(0.4 if host_network else 0.9):
            port["hostPort"] = number
            if not host_network and case.dice.chance(0.5):
                port["containerPort"] = number + 10_000
        if case.dice.chance(0.4):
            port["protocol"] = case.dice.choice(("TCP", "TCP", "TCP", "UDP", "UDP", "SCTP"))
        if case.dice.chance(0.3):
            port["hostIP"] = case.dice.choice(("0.0.0.0", "127.0.0.1", "10.0.0.5"))
        container = spec["containers"][0]
        if case.dice.chance(0.15):
            container = bare_container(f"port-{number}")
            if case.dice.chance(0.5):
                container["restartPolicy"] = "Always"
            spec.setdefault("initContainers", []).append(container)
        container.setdefault("ports", []).append(port)
