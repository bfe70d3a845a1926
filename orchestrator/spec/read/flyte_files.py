"""Takes a config out of a whole file of Flyte's: Helm values, propeller's config or a ConfigMap.

Flyte merges the `plugins` blocks that such a file has in several places. Only their keys that
concern Spark's pods are read, and nothing else in the file is checked.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.errors import Fault, FieldPath, InvalidInput
from orchestrator.spec.config import Config
from orchestrator.spec.fields import Json
from orchestrator.spec.messages import closest_match
from orchestrator.spec.read import flyte, kubectl
from orchestrator.spec.read.documents import Document, parse_leniently, refuse_malformed
from orchestrator.spec.validation import FaultCollector

_BERTH_KEYS = frozenset(str(field.alias) for field in Config.model_fields.values()) - {"plugins"}
# A mapping under one of these marks a file as Flyte's.
_FLYTE_KEYS = frozenset(
    {"flyte", "flyte-binary", "flyte-core", "flyte-core-components", "flyte-sandbox", "flyteadmin"}
    | {"flyteagent", "flyteconnector", "flyteconsole", "flytepropeller", "flytescheduler"}
    | {"cluster_resource_manager", "configmap", "datacatalog", "propeller", "sparkoperator"}
    | {"userSettings", "workflow_scheduler"}
)
# These are common words, which do so only with one of their own keys.
_FLYTE_KEYS_WITHIN = {
    "admin": {"endpoint"},
    "configuration": {"auth", "database", "inline", "logging", "storage"},
    "logger": {"level", "show-source"},
    "storage": {"connection", "container", "stow"},
    "tasks": {"task-plugins"},
}
# Flyte has these keys of Berth's too, with other keys in them.
_SHARED_KEYS = {
    "database": {"postgres", "sqlite", "host", "dbname", "username"},
    "queues": {"executionQueues", "workflowConfigs"},
}
_CHART_KEYS = ("ingress", "namespaces")  # These only look like misspellings of Berth's.
_LEADS_TO_PLUGINS = {
    "configuration",
    "inline",
    "configmap",
    "plugin_config",
    "plugins",
    *flyte.KEYS,
}
_HOLDS_PLUGINS = re.compile(r"^ *plugins: *(?:#.*)?\r?$", re.MULTILINE)
_VALUE = re.compile(r"\{\{-?\s*\$?\.Values((?:\.\w+)+)\s*-?\}\}")


@dataclass(frozen=True)
class _Block:
    """A mapping that has `plugins`, in its document."""

    document: Document
    path: FieldPath
    ancestors: tuple[Json, ...]  # From the document's root to the mapping itself.
    prefix: FieldPath = ()  # The path of the text that the document was parsed from, if any.

    def locate(self, fault: Fault) -> Fault:
        located = self.document.locate(replace(fault, path=(*self.path, *fault.path)))
        return replace(located, path=(*self.prefix, *located.path))


@dataclass(frozen=True)
class FlyteFile:
    """The `content` of a Berth config, and the blocks that its Flyte keys came from."""

    content: Json
    document: Document
    blocks: dict[FieldPath, _Block]  # By plugin and key.

    def locate(self, fault: Fault) -> Fault:
        """Return a fault in `content` with the path and the line that it has in the file."""
        block = self.blocks.get(fault.path[1:3]) if fault.path[:1] == ("plugins",) else None
        return block.locate(fault) if block else self.document.locate(fault)


def read_flyte_file(documents: Sequence[Document], collector: FaultCollector) -> FlyteFile | None:
    """Return None if the documents are not Flyte's, and so must be Berth's own config."""
    blocks = [block for each in documents for block in _blocks_of(each)]
    is_nested = any(block.path or block.prefix for block in blocks)
    if not is_nested and not (len(documents) == 1 and _has_flytes_keys(documents[0].content)):
        return None
    own = _berths_part(documents[0].content) if len(documents) == 1 else {}
    for document in dict.fromkeys([*documents, *(block.document for block in blocks)]):
        flaws = (*document.repeats, *document.unreadable)
        refuse_malformed(each for each in flaws if each.path and each.path[0] in own)
        refuse_malformed(each for each in document.unreadable if _is_read(each.path))
        collector.warnings += kubectl.repeat_warnings(
            each
            for each in document.repeats
            if _is_read(each.path) or each.path[-1] in _LEADS_TO_PLUGINS
        )
    plugins, block_by_key = _merged(blocks, collector)
    if not blocks and not own:
        problem = "This file of Flyte's sets no `k8s` or `spark` plugin, so it changes nothing."
        collector.warn((), problem, "Give the values file that has them.")
    return FlyteFile({**own, "plugins": plugins}, documents[0], block_by_key)


def _has_flytes_keys(content: Any) -> bool:
    return isinstance(content, dict) and any(
        key in _FLYTE_KEYS or value.keys() & _FLYTE_KEYS_WITHIN.get(key, set())
        for key, value in content.items()
        if isinstance(value, dict)
    )


def _berths_part(content: Any) -> Json:
    """Return the keys of Berth's that a user has added, with those that look like misspellings."""
    if not isinstance(content, dict) or "kind" in content:
        return {}
    return {
        key: value
        for key, value in content.items()
        if key not in _CHART_KEYS
        and closest_match(key, _BERTH_KEYS, cutoff=0.85)
        and not (isinstance(value, dict) and value.keys() & _SHARED_KEYS.get(key, set()))
    }


def _is_read(path: FieldPath) -> bool:
    """Tell whether a path leads to, or into, a key of a `plugins` block that Berth reads."""
    if "plugins" not in path:
        return False
    match path[path.index("plugins") + 1 :]:
        case (str(plugin), *keys):
            return plugin in flyte.KEYS and (not keys or keys[0] in flyte.KEYS[plugin])
    return True


def _blocks_of(document: Document, prefix: FieldPath = ()) -> Iterator[_Block]:
    """Yield the blocks in the order in which Flyte merges them: that of their files' names."""

    def search(value: Any, path: FieldPath, ancestors: tuple[Json, ...]) -> Iterator[_Block]:
        if isinstance(value, str) and not prefix and _HOLDS_PLUGINS.search(value):
            for inner in _parse_text(value, document, path):
                yield from _blocks_of(inner, path)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from search(item, (*path, index), ancestors)
        elif isinstance(value, dict):
            if isinstance(plugins := value.get("plugins"), dict) and plugins.keys() & flyte.KEYS:
                yield _Block(document, path, (*ancestors, value), prefix)
            for key in sorted(value.keys() - {"plugins"} - (set() if path else _BERTH_KEYS)):
                yield from search(value[key], (*path, key), (*ancestors, value))

    return search(document.content, (), ())


def _parse_text(text: str, outer: Document, path: FieldPath) -> list[Document]:
    """Parse the YAML in a text, such as a ConfigMap's file, with the lines of the whole file."""
    first, key_line = outer.block_lines.get(path), outer.lines.get(path)

    def moved(faults: Sequence[Fault]) -> tuple[Fault, ...]:
        return tuple(replace(each, line=line_of(each.line or 1)) for each in faults)

    def line_of(line: int) -> int | None:
        return first + line - 1 if first else key_line  # Only `|` keeps a text's lines.

    try:
        documents = parse_leniently(text.encode(), outer.source)
    except InvalidInput as error:
        raise InvalidInput(moved(error.faults), code=error.code) from None
    return [
        replace(
            each,
            lines={field: at for field, line in each.lines.items() if (at := line_of(line))},
            repeats=moved(each.repeats),
            unreadable=moved(each.unreadable),
        )
        for each in documents
    ]


def _merged(
    blocks: Sequence[_Block], collector: FaultCollector
) -> tuple[Json, dict[FieldPath, _Block]]:
    """Merge the blocks as Flyte does: mappings by key, while a later list replaces an earlier."""
    plugins: Json = {}
    block_by_key: dict[FieldPath, _Block] = {}
    for block in blocks:
        if block.path[-1:] == ("plugin_config",) and _is_off(block.ancestors[-2]):
            problem = "The chart leaves this out while `enabled` is false, and so does Berth."
            fault = Fault(("plugins",), problem, "To use it, write `enabled: true`.")
            collector.warnings.append(block.locate(fault))
            continue
        for plugin in flyte.KEYS:
            written, in_block = block.ancestors[-1]["plugins"].get(plugin), FaultCollector()
            settings = flyte.read_mapping(written, ("plugins", plugin), in_block)
            collector.faults += map(block.locate, in_block.faults)
            for key, given in settings.items():
                if flyte.concerns_spark(plugin, key):
                    value = _with_values(given, block.ancestors)
                    earlier = plugins.setdefault(plugin, {}).get(key)
                    are_maps = isinstance(earlier, dict) and isinstance(value, dict)
                    plugins[plugin][key] = earlier | value if are_maps else value
                    block_by_key[plugin, key] = block
    return plugins, block_by_key


def _is_off(section: Json) -> bool:
    return str(section.get("enabled")).lower() in ("false", "no", "off")


def _with_values(value: Any, ancestors: Sequence[Json]) -> Any:
    """Fill in each plain `{{ .Values.a.b }}` that the file itself sets, as Flyte's charts do."""

    def filled(placeholder: re.Match[str]) -> str:
        for root in reversed(ancestors):  # A subchart's values begin below the file's root.
            found: Any = root
            for key in placeholder[1][1:].split("."):
                found = found.get(key) if isinstance(found, dict) else None
            if isinstance(found, str):
                return found
        return placeholder[0]

    if isinstance(value, dict):
        return {_VALUE.sub(filled, key): _with_values(it, ancestors) for key, it in value.items()}
    if isinstance(value, list):
        return [_with_values(item, ancestors) for item in value]
    return _VALUE.sub(filled, value) if isinstance(value, str) else value
