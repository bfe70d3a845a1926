"""PodDisruptionBudgets, which kube-scheduler prefers not to break when it preempts."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple, Self, TypeAlias

from simulator.model.labels import Selector
from simulator.model.pod import Pod
from simulator.model.selector_index import SelectorIndex
from simulator.model.types import Json

_Key: TypeAlias = tuple[str, str]  # The namespace and the name.


class DisruptionBudget(NamedTuple):
    namespace: str
    selector: Selector
    allowed: int
    disrupted: frozenset[str]  # Pods whose eviction `allowed` already counts.

    @classmethod
    def parse(cls, budget: Json) -> Self:
        metadata, status = budget["metadata"], budget.get("status") or {}
        return cls(
            metadata.get("namespace") or "default",
            Selector.parse((budget.get("spec") or {}).get("selector")),
            int(status.get("disruptionsAllowed") or 0),
            frozenset(status.get("disruptedPods") or ()),
        )

    def less_one(self) -> Self:
        return self._replace(allowed=self.allowed - 1)

    def covers(self, pod: Pod) -> bool:
        """Whether preempting the pod uses up the budget. An empty selector matches no pod."""
        if not (self.selector.requirements and pod.labels) or pod.name in self.disrupted:
            return False
        return pod.namespace == self.namespace and self.selector.matches(pod.labels)


class BudgetIndex:
    """Finds pods' budgets. It follows changes to what they allow, but not to which there are."""

    def __init__(self, budgets: Mapping[_Key, DisruptionBudget]) -> None:
        self._budgets = budgets
        self._by_namespace = defaultdict[str, SelectorIndex[_Key]](SelectorIndex)
        for key, budget in budgets.items():
            self._by_namespace[budget.namespace].add(budget.selector, key)

    def covering(self, pod: Pod) -> list[_Key]:
        index = self._by_namespace.get(pod.namespace)
        keys = index.candidates(pod.labels) if index else ()
        return [key for key in keys if self._budgets[key].covers(pod)]

    def split(self, pods: list[Pod]) -> tuple[list[Pod], list[Pod]]:
        """Return the pods that would break a budget if all went in this order, and the rest."""
        if not self._budgets:
            return [], pods
        spent = Counter[_Key]()
        breaking: list[Pod] = []
        others: list[Pod] = []
        for pod in pods:
            spent.update(keys := self.covering(pod))
            breaks = any(spent[key] > self._budgets[key].allowed for key in keys)
            (breaking if breaks else others).append(pod)
        return breaking, others
