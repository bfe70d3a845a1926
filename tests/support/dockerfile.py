"""What deploy/Dockerfile says of an image. An instruction that is unknown here is an error."""

import json
import shlex
from dataclasses import dataclass, field, replace

from tests.support.shared import ROOT

DOCKERFILE = ROOT / "deploy" / "Dockerfile"


@dataclass(frozen=True)
class Image:
    base: str
    env: dict = field(default_factory=dict)
    run: tuple = ()
    user: str = "root"
    workdir: str = "/"
    expose: str = ""
    entrypoint: tuple = ()
    cmd: tuple = ()


def read_image(target=None):
    stages, name = {}, None
    for line in DOCKERFILE.read_text().replace("\\\n", " ").splitlines():
        instruction, _, rest = line.partition(" ")
        if instruction == "FROM":
            base, _, name = rest.partition(" AS ")
            stages[name] = stages.get(base) or Image(base)
        elif instruction not in ("", "#"):
            stages[name] = _after(stages[name], instruction, rest)
    return stages[target or name]


def _after(image, instruction, rest):
    match instruction:
        case "ENV":
            value = image.env | dict(each.split("=", 1) for each in shlex.split(rest))
        case "RUN":
            value = (*image.run, shlex.split(rest))
        case "ENTRYPOINT" | "CMD":
            value = tuple(json.loads(rest))
        case _:
            value = rest
    return replace(image, **{instruction.lower(): value})
