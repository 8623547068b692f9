"""`load_policy`: taking a trained policy away."""

from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gymnasium

from rlsearch.errors import InputError
from rlsearch.policies.stored import host_job, spaces_of, stored_policies
from rlsearch.study import Study


def load_policy(
    folder: str | Path,
    config: str | None = None,
    seed: int | None = None,
    *,
    torch: bool = False,
    observation_space: gymnasium.Space | None = None,
) -> Callable[[Any], Any]:
    """A function from one observation to the mean action, or to the likeliest discrete one.

    By default it is the best run of the configuration that leads; `seed` names another run. The host is built once to
    learn its `observation_space`, unless that is given. With `torch`, the result is a `torch.nn.Module` from
    flattened observations, shaped (..., inputs), to the same actions.
    """
    if torch and find_spec("torch") is None:
        raise InputError("a policy as a torch module needs torch: python -m pip install torch")
    with Study(folder) as study:
        [(key, host, policy)] = stored_policies(study, config, seed, top=1)
        if torch:
            from rlsearch.policies.torch_form import TorchPolicy

            return TorchPolicy(policy).eval()
        if observation_space is None:
            try:
                observation_space, _ = spaces_of(host_job(study, host, {}), key.seed)
            except InputError as error:
                raise InputError(f"{error}\nTo load the policy without its host, give observation_space.") from None
    return replace(policy, observation_space=observation_space)
