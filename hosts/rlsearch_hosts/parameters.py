"""The base of every typed set of parameters."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

_NUMBERS = (int, float, int | None, float | None)


class Parameters(BaseModel):
    """Declares parameters once: validation, the docs' tables and the stored record all come from here.

    Give each field a default, its range and a `description`.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    other_names: ClassVar[Mapping[str, str]] = {}
    """What to tell a user who writes another library's name for a parameter."""
    deciders: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """For each parameter whose default is `implied` by others, their names."""

    @classmethod
    def implied(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults that these values put in the place of the declared ones. The values are not checked yet."""
        return {}

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_for_a_number(cls, value: Any, info: ValidationInfo) -> Any:
        """YAML reads `yes` and `on` as true, which would pass for 1."""
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation in _NUMBERS:
            raise ValueError(f"should be a number, got {str(value).lower()}")
        return value
