import pytest
import yaml

from orchestrator.config_changes import changed_settings, config_digest
from orchestrator.spec import Config, read_config
from tests.orchestrator.spec.schema.test_json_schema import schema_errors
from tests.support.specs import refusal_of

URL = "https://127.0.0.1/hidden"
DESIGNED = f"""
queues: {{etl: }}
notify: [{{url: "{URL}", on: [failed, stalled], queues: [etl], secretEnv: S, format: json}}]
"""


def read(text):
    return read_config(text.encode()).config


@pytest.mark.parametrize(
    "text",
    [
        DESIGNED,
        yaml.safe_dump(yaml.safe_load(DESIGNED)),
        DESIGNED.replace("[failed, stalled]", "[Stalled, failed, failed]").replace("[etl]", "etl"),
    ],
    ids=["as written", "through YAML 1.1", "other spellings"],
)
def test_a_receiver_is_read_with_no_environment(text):
    (receiver,) = (config := read(text)).notify
    assert (receiver.url, receiver.on, receiver.queues) == (URL, ("failed", "stalled"), ("etl",))
    assert Config.model_validate(config.to_json()) == config
    assert schema_errors("config", text) == []


@pytest.mark.parametrize(
    ("notify", "said"),
    [
        ("URL", "notify: This is a list of receivers."),
        ("{url: URL}", "notify: This is a list of receivers."),
        ("[URL]", "notify[0]: A receiver is a mapping."),
        ("[{on: failed}]", "has no URL"),
        ("[{url: URL, urlEnv: U}]", "both `url` and `urlEnv`"),
        ("[{url: 127.0.0.1/hidden}]", "notify[0].url: This is not a URL. Start it with"),
        ("[{url: 'http://127.0.0.1:99999/hidden'}]", "host or port is not valid"),
        (f"[{{url: 'URL{'a' * 2000}'}}]", "up to 2,000"),
        ("[{urlEnv: URL}]", "notify[0].urlEnv: This is not a variable's name."),
        ("[{url: URL, secretEnv: $S}]", "with no `$`"),
        ("[{url: URL, name: URL}]", "not a valid name"),
        ("[{url: URL, on: [fail]}]", "Did you mean `failed`?"),
        ("[{url: URL, on: []}]", "List 1 to 4"),
        ("[{url: URL, on: failed, true: failed}]", "`true` stands for `on`"),
        ("[{url: URL, queues: []}]", "leave it out for every queue"),
        ("[{url: URL, queues: [defualt]}]", "no queue named 'defualt'. Did you mean `default`?"),
        ("[{url: URL, format: xml}]", "json, slack"),
        ("[{url: URL, secretenv: S}]", "Did you mean `secretEnv`?"),
        ("[{url: URL}, {url: URL}]", "notify[1]: This receiver is given twice."),
        ("[{url: URL, name: a}, {urlEnv: U, name: a}]", "Another receiver has this name."),
        (f"[{'{url: URL},' * 33}]", "Keep at most 32."),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_refused_without_the_url(notify, said):
    refusal = refusal_of(read, f"notify: {notify.replace('URL', URL)}")
    assert said in refusal
    assert "hidden" not in refusal


@pytest.mark.parametrize(
    "url", ["berth.example.com", "https://a/#/jobs", "https://u:p@a", "https://a|b"]
)
def test_a_public_url_that_a_link_cannot_extend_is_refused(url):
    assert "publicUrl" in refusal_of(read, f"publicUrl: '{url}'")


def test_an_edit_is_named_without_values_and_is_none_for_jobs():
    old, new = read("queues: {etl: }"), read(f"{DESIGNED}publicUrl: https://example.com/berth/")
    assert changed_settings(old, new) == {"changed": ["notify", "publicUrl"]}
    assert config_digest(old) == config_digest(new)
