"""The base of every part of a config."""

from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, field_validator


def literal_choices(kind: Any) -> tuple[Any, ...]:
    """The values of a `Literal`, which may be optional."""
    kind = get_args(kind)[0] if type(None) in get_args(kind) else kind
    return get_args(kind) if get_origin(kind) is Literal else ()


class Section(BaseModel):
    """A part of a config."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: Any) -> Any:
        """Take a choice in any letter case, and do not take true for the number 1."""
        kind = cls.model_fields[info.field_name].annotation
        if value is None and type(None) in get_args(kind):
            return None
        if choices := literal_choices(kind):
            return {str(choice).lower(): choice for choice in choices}.get(str(value).strip().lower(), value)
        return str(value) if isinstance(value, bool) and kind is not bool else value
