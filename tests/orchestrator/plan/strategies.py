"""Hypothesis strategies for configs and jobs."""

from hypothesis import strategies as st

from tests.support.specs import MAIN, requiring, rule

words = st.sampled_from("abc")
maps = st.dictionaries(words, words, max_size=2)
tolerations = st.lists(st.builds(lambda key: {"key": key, "operator": "Exists"}, words), max_size=2)
terms = st.lists(
    st.lists(st.builds(rule, words, st.just("Exists")), min_size=1, max_size=2),
    min_size=1,
    max_size=2,
)
containers = st.lists(
    st.fixed_dictionaries(
        {
            "name": st.sampled_from(["spark", "shipper"]),
            "image": words,
            "command": st.just(["run"]),
        },
        optional={"securityContext": st.just({"capabilities": {"drop": ["ALL"]}})},
    ),
    max_size=1,
)


def some_of(**fields):
    return st.fixed_dictionaries({}, optional=fields)


templates = some_of(
    spec=some_of(
        tolerations=tolerations,
        nodeSelector=maps,
        affinity=terms.map(lambda each: requiring(*each)),
        containers=containers,
        dnsConfig=st.just({"options": [{"name": "ndots", "value": "2"}]}),
    )
)
scope = {"podTemplate": templates, "env": maps, "labels": maps}
role = some_of(**scope, gpu=st.just({"quantity": 1}))
layer = {
    **scope,
    "driver": role,
    "executor": role,
    "sparkConf": st.dictionaries(words.map("spark.{}".format), words),
    "operator": st.just({"batchSchedulerOptions": {"resources": {"cpu": "1"}}}),
}
defaults = some_of(
    **layer,
    interruptible=some_of(tolerations=tolerations, requirement=st.just(rule("spot", "In", "true"))),
    nonInterruptible=some_of(requirement=st.just(rule("spot", "DoesNotExist"))),
    resourceTolerations=st.fixed_dictionaries({"nvidia.com/gpu": tolerations}),
)
configs = st.fixed_dictionaries(
    {"defaults": defaults, "queues": st.fixed_dictionaries({"default": some_of(defaults=defaults)})}
)
jobs = st.lists(
    some_of(**layer, interruptible=st.booleans(), main=st.sampled_from([MAIN, "job.py"])),
    min_size=2,
    max_size=4,
)
