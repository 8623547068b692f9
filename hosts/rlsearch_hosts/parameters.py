"""The base of every typed set of parameters."""

from pydantic import BaseModel, ConfigDict


class Parameters(BaseModel):
    """Declares parameters once: validation, the docs' tables and the stored record all come from here.

    Give each field a default, its range and a `description`.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
