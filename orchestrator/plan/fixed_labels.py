"""The labels that a queue gives its jobs' pods, and that a job cannot override."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from orchestrator.errors import Fault
from orchestrator.plan.conf import SourcedConf
from orchestrator.plan.layers import Layer
from orchestrator.plan.operator_features.batch_scheduling import YUNIKORN
from orchestrator.plan.template_parts import TemplatePart, layer_parts
from orchestrator.spec import Config
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.spec.pod_settings import is_reserved_label
from orchestrator.spec.spark_conf import K8S

# By key, the value and where the config sets it.
SourcedLabels = dict[str, tuple[str, str]]


@dataclass(frozen=True)
class FixedLabels:
    """A queue's `labels`, over those that its `defaults` set in any way."""

    queue: str
    by_role: Mapping[RoleName, SourcedLabels]
    # Those that only `defaults.operator.labels` sets, which are in no template.
    of_application: frozenset[tuple[RoleName, str]] = frozenset()

    @classmethod
    def of(cls, config: Config, name: str) -> FixedLabels:
        by_role: dict[RoleName, SourcedLabels] = {role: {} for role in ROLES}
        if (queue := config.queues.get(name)) is None:
            return cls(name, by_role)
        defaults, of_application = Layer(f"queues.{name}.defaults", queue.defaults), set()
        for role in ROLES:
            labels = _labels_of(defaults, role)
            labels |= {key: (it, f"queues.{name}.labels") for key, it in queue.labels.items()}
            for key, value in queue.defaults.operator.labels.items():
                if key not in labels:
                    labels[key] = value, defaults.source
                    of_application.add((role, key))
            by_role[role] = {key: it for key, it in labels.items() if not is_reserved_label(key)}
        return cls(name, by_role, frozenset(of_application))

    def in_conf(self, conf: SourcedConf) -> SourcedConf:
        """Return the conf with the queue's value in each key that sets one of these labels."""
        return conf | {
            conf_key: fixed
            for role, labels in self.by_role.items()
            for key, fixed in labels.items()
            if conf.get(conf_key := f"{K8S}.{role}.label.{key}", fixed)[0] != fixed[0]
        }

    def template_parts(self, role: RoleName, template: Json) -> Iterator[TemplatePart]:
        """Yield what to lay over a role's template, which has every layer in it."""
        present = set(template.get("metadata", {}).get("labels", ()))
        for key, (value, source) in self.by_role[role].items():
            if key in present or (role, key) not in self.of_application:
                yield TemplatePart(source, {"metadata": {"labels": {key: value}}})

    def fix_operator_options(self, options: Json) -> list[TemplatePart]:
        """Correct, in place, the options that end up as pods' labels, and return what was set."""
        parts = []
        for field, name, key in list(_options_that_label(options)):
            fixed = [labels.get(key) for labels in self.by_role.values()]
            values = {it and it[0] for it in fixed}
            if values <= {None, options[field][name]}:
                continue
            if len(values) == 1 and fixed[0]:
                options[field][name], source = fixed[0]
                parts.append(TemplatePart(source, {field: {name: options[field][name]}}))
            else:  # It would reach both roles, whose labels differ.
                del options[field][name]
        return parts

    def warnings(self, layers: Sequence[Layer], options: Json) -> Iterator[Fault]:
        """Yield a warning for each of these labels that the job gives another value."""
        if not any(self.by_role.values()):
            return
        job, overridden = layers[-1], {}
        own_options = job.settings.operator.to_json()
        from_options = [
            (key, own_options[field][name])
            for field, name, key in _options_that_label(options)
            if name in own_options.get(field, ())
        ]
        for role, labels in self.by_role.items():
            own = [(key, value) for key, (value, _) in _labels_of(job, role).items()]
            for key, value in (*own, *from_options):
                if key in labels and labels[key][0] != value:
                    overridden[key] = labels[key]
        for key, (value, source) in overridden.items():
            problem = (
                f"The queue {self.queue} fixes the label `{key}` at {value!r}, in `{source}`, "
                "so the job's own value is not used."
            )
            yield Fault(("labels", key), problem, "Remove it from the job.")


def _labels_of(layer: Layer, role: RoleName) -> SourcedLabels:
    return {
        key: (value, part.source)
        for part in layer_parts([layer], role)
        for key, value in part.template.get("metadata", {}).get("labels", {}).items()
    }


def _options_that_label(options: Json) -> Iterator[tuple[str, str, str]]:
    """Yield the field and the entry of each option that becomes a label, and that label's key."""
    yield from (("labels", key, key) for key in options.get("labels", ()))
    is_yunikorn = options.get("batchScheduler") == YUNIKORN
    if is_yunikorn and "queue" in options.get("batchSchedulerOptions", ()):
        yield "batchSchedulerOptions", "queue", "queue"
