"""The five agents of Lopes et al. (2012), as Chartouny et al. (2024) read them: what sets each apart.

They all run `learning.learn`. The defaults are the second paper's Table 1.
"""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rlsearch.algorithms.tabular.learning import Agent
from rlsearch.algorithms.tabular.progress import Progress
from rlsearch_hosts.gridworld.world import World
from rlsearch_hosts.parameters import Parameters

# Value iteration stops on an absolute 1e-3, so values must stay far below 1e-3 / 2⁻⁵³.
LARGEST = 1_000_000
SMALLEST_PRIOR = 1e-5

Prior = Literal["informative", "wrong", "uniform"]
Beta = Annotated[float, Field(ge=0, le=LARGEST, description="the size of the exploration bonus")]
Alpha = Annotated[float, Field(ge=0, le=LARGEST, description="the weight in ζ of the losses' standard deviation")]
Freeze = Annotated[bool, Field(description="stop learning about a pair once it is known")]


class AgentParams(Parameters):
    gamma: float = Field(0.95, ge=0, le=0.99999, description="the discount that the agent plans with")
    r_max: float = Field(1.0, ge=-LARGEST, le=LARGEST, description="the largest reward that the agent hopes for")
    tie_tolerance: float = Field(0.0, ge=0, description="actions whose Q is within this of the best count as tied")

    def agent(self, world: World, rng: np.random.Generator) -> Agent:
        """An agent that plans on what it has seen, and acts greedily."""
        return Agent.greedy(world.transitions.shape, self.gamma, self.r_max, self.tie_tolerance)


class EpsilonGreedy(AgentParams):
    epsilon: float = Field(0.3, ge=0, le=1, description="the chance of a random action")

    def agent(self, world: World, rng: np.random.Generator) -> Agent:
        return super().agent(world, rng)._replace(epsilon=self.epsilon)


class RMax(AgentParams):
    m: int = Field(8, ge=1, le=10**9, description="the visits after which a pair is known")
    m_uncertain: int = Field(12, ge=1, le=10**9, description="the same, in the world's uncertain states")
    prior: Prior = Field("informative", description="`wrong` draws from m ≤ n < m_uncertain; `uniform` uses m alone")
    freeze: Freeze = False

    @model_validator(mode="after")
    def _has_a_threshold_to_draw(self) -> Self:
        if self.prior == "wrong" and self.m >= self.m_uncertain:
            raise ValueError(
                "a wrong prior draws thresholds from the integers m ≤ n < m_uncertain, "
                f"and there are none with m = {self.m} and m_uncertain = {self.m_uncertain}"
            )
        return self

    def agent(self, world: World, rng: np.random.Generator) -> Agent:
        visits = np.full(world.transitions.shape[:2], self.m, np.int64)
        if self.prior == "informative":
            visits[list(world.uncertain_states)] = self.m_uncertain
        elif self.prior == "wrong":
            visits = rng.integers(self.m, self.m_uncertain, visits.shape)
        return super().agent(world, rng)._replace(known_visits=visits, optimistic=True, freeze=self.freeze)


class Beb(AgentParams):
    beta: Beta = 7.0
    prior_weight: float = Field(2.0, gt=0, le=LARGEST, description="how many visits the prior is worth")
    prior: Prior = Field("informative", description="the true first transitions, random ones, or all states alike")
    model: Literal["draw", "mean"] = Field("draw", description="plan on a draw from each Dirichlet, or on its mean")
    freeze_after: int | None = Field(None, ge=1, le=10**9, description="stop learning about a pair at this many visits")

    def agent(self, world: World, rng: np.random.Generator) -> Agent:
        prior = self.prior_weight * world.transitions + SMALLEST_PRIOR
        if self.prior == "uniform":
            prior[:] = self.prior_weight
        elif self.prior == "wrong":
            prior = rng.uniform(SMALLEST_PRIOR, prior.max(), prior.shape)
        agent = super().agent(world, rng)._replace(count_bonus=self.beta, prior=prior, draws=self.model == "draw")
        if self.freeze_after is None:
            return agent
        return agent._replace(known_visits=np.full_like(agent.known_visits, self.freeze_after), freeze=True)


class ProgressParams(AgentParams):
    alpha: Alpha
    window: int = Field(10, ge=1, le=10_000, description="the visits over which progress is measured")
    progress_prior: float = Field(0.01, ge=1e-100, le=LARGEST, description="the count added to each state in ζ")
    absolute_progress: bool = Field(False, description="count a model that got worse as progress too")

    def agent(self, world: World, rng: np.random.Generator) -> Agent:
        progress = Progress(self.window, self.alpha, self.progress_prior, self.absolute_progress)
        return super().agent(world, rng)._replace(progress=progress)


class ZetaRMax(ProgressParams):
    alpha: Alpha = 0.3
    m: float = Field(2.0, gt=0, description="a pair is known while its ζ is below this")
    freeze: Freeze = False

    def agent(self, world: World, rng: np.random.Generator) -> Agent:
        return super().agent(world, rng)._replace(known_zeta=self.m, optimistic=True, freeze=self.freeze)


class ZetaEb(ProgressParams):
    alpha: Alpha = 0.1
    beta: Beta = 3.0
    freeze_below: float | None = Field(None, gt=0, description="stop learning about a pair once its ζ is below this")

    def agent(self, world: World, rng: np.random.Generator) -> Agent:
        agent = super().agent(world, rng)._replace(progress_bonus=self.beta)
        return agent._replace(known_zeta=self.freeze_below or math.inf, freeze=self.freeze_below is not None)
