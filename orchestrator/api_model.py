"""The base class of the models that the API sends."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class ApiModel(BaseModel):
    """The base of what the API sends. Unknown fields are ignored, so old clients keep working."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        frozen=True,
        serialize_by_alias=True,
        validate_by_name=True,
    )
