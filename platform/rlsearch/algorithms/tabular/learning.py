"""The loop that all five agents share: act, count, update the model, plan; and every 50 steps, measure."""

import math
from typing import NamedTuple

import numpy as np

from rlsearch.algorithms.tabular.dirichlet import draw_weights
from rlsearch.algorithms.tabular.measures import Truth, greedy_policy, policy_error
from rlsearch.algorithms.tabular.planning import (
    Model,
    Plan,
    at,
    new_model,
    new_plan,
    plan_afresh,
    q_of,
    replan,
    set_row,
)
from rlsearch.algorithms.tabular.progress import FIRST_ZETA, Progress, zeta
from rlsearch_hosts.jit import lean_kernel

MEASURE_EVERY = 50


class Agent(NamedTuple):
    """All that tells one agent from another, for S states and A actions."""

    gamma: float
    r_max: float
    tie_tolerance: float
    prior: np.ndarray
    """(S, A, S): each pair's Dirichlet before any visit."""
    known_visits: np.ndarray
    """(S, A): a pair is known once it has this many visits, while its ζ is below `known_zeta`."""
    known_zeta: float = math.inf
    optimistic: bool = False
    """Whether a pair is worth `r_max` until it is known."""
    freeze: bool = False
    """Whether a known pair's visits are ignored from then on."""
    count_bonus: float = 0.0
    progress_bonus: float = 0.0
    draws: bool = False
    """Whether a pair's row is drawn from its Dirichlet, rather than being its mean."""
    progress: Progress = Progress()
    epsilon: float = 0.0

    @classmethod
    def greedy(cls, shape: tuple[int, ...], gamma: float, r_max: float, tie_tolerance: float) -> "Agent":
        return cls(gamma, r_max, tie_tolerance, np.zeros(shape), np.zeros(shape[:2], np.int64))


class Memory(NamedTuple):
    """What an agent has seen of each pair (S, A), and made of it."""

    visits: np.ndarray
    reward_sums: np.ndarray
    prior_sums: np.ndarray
    zetas: np.ndarray
    frozen: np.ndarray
    outcomes: np.ndarray
    """How many states the pair is thought to lead to. The next three list those, in room for (S, A, S)."""
    arrivals: np.ndarray
    """The states: all of them with a prior, and otherwise those seen."""
    counts: np.ndarray
    """The prior, plus the visits that led there."""
    earlier_counts: np.ndarray
    """The visits that led there before the window."""
    window: np.ndarray
    """(S, A, window): the latest outcomes, as a ring."""
    weights: np.ndarray
    """(S,): room to work in."""
    model: Model
    plan: Plan
    """What the agent acts on, with its bonuses."""
    model_plan: Plan
    """The best use of the model and the mean rewards, which only the measure sees."""

    @classmethod
    def empty(cls, agent: Agent) -> "Memory":
        states, actions = pairs = agent.known_visits.shape
        first_value = (agent.r_max + agent.count_bonus + agent.progress_bonus) / (1 - agent.gamma)
        prior_sums = agent.prior.sum(axis=-1)
        arrivals = np.empty(agent.prior.shape, np.int32)
        arrivals[:] = np.arange(states, dtype=np.int32)
        return cls(
            visits=np.zeros(pairs, np.int64),
            reward_sums=np.zeros(pairs),
            prior_sums=prior_sums,
            zetas=np.full(pairs, FIRST_ZETA),
            frozen=np.zeros(pairs, bool),
            outcomes=(prior_sums > 0) * states,
            arrivals=arrivals,
            counts=agent.prior.copy(),
            earlier_counts=np.zeros(agent.prior.shape),
            window=np.zeros((*pairs, agent.progress.window), np.int32),
            weights=np.zeros(states),
            model=new_model(states, actions),
            plan=new_plan(states, actions, first_value),
            model_plan=new_plan(states, actions, 0.0),
        )


class Batch(NamedTuple):
    """N steps of a run with M measures, from a multiple of 50 on: their uniform draws, and room for their results."""

    first_step: int
    moves: np.ndarray
    """(N,)."""
    choices: np.ndarray
    """(N, 2): whether to explore, and which of the candidate actions to take."""
    noise: np.ndarray
    """(M, 2, S, A): breaks the ties of the two measured policies."""
    rewards: np.ndarray
    """(N,)."""
    errors: np.ndarray
    """(M, 2): of the model's policy and the agent's."""
    policy: np.ndarray
    """(S,): the model's best actions, after the batch."""
    system: np.ndarray
    """(S, S + 1): room to work in."""


class Task(NamedTuple):
    before: Truth
    after: Truth
    change_step: int
    episode_steps: int


@lean_kernel()
def learn(agent: Agent, memory: Memory, task: Task, batch: Batch, state: int, rng: np.random.Generator) -> int:
    """Take a batch's steps from `state`, and return the state reached."""
    truth = task.after if batch.first_step > task.change_step else task.before
    for index in range(len(batch.moves)):
        step = batch.first_step + index
        if index % MEASURE_EVERY == 0:
            _measure(agent, memory, truth, batch, index // MEASURE_EVERY)
        if step == task.change_step:
            truth = task.after
        if step % task.episode_steps == 0:
            state = truth.start
        action = _choose(agent, memory.plan, state, batch.choices[index, 0], batch.choices[index, 1])
        arrival = _move(truth.cumulative[state, action], batch.moves[index])
        batch.rewards[index] = truth.rewards[state, action, arrival]
        if not memory.frozen[state, action]:
            _observe(agent, memory, state, action, arrival, batch.rewards[index], rng)
        replan(memory.model, memory.plan, agent.gamma)
        state = arrival
    _model_policy(memory, truth.discount, batch.noise[-1, 0], batch.policy)
    return state


@lean_kernel(forceinline=True)
def _choose(agent: Agent, plan: Plan, state: int, explore: float, pick: float) -> int:
    """Any action with chance ε, and otherwise any of the best."""
    actions = agent.known_visits.shape[1]
    if explore < agent.epsilon:
        return int(pick * actions)
    best, tied = -np.inf, 0
    for action in range(actions):
        best = max(best, q_of(plan, state, action))
    for action in range(actions):
        tied += q_of(plan, state, action) >= best - agent.tie_tolerance
    to_pass = int(pick * tied)
    for action in range(actions):
        to_pass -= q_of(plan, state, action) >= best - agent.tie_tolerance
        if to_pass < 0:
            break
    return action


@lean_kernel(forceinline=True)
def _move(cumulative: np.ndarray, draw: float) -> int:
    arrival = 0
    for state in range(len(cumulative)):
        arrival += cumulative[state] <= draw
    return arrival


@lean_kernel(forceinline=True)
def _observe(
    agent: Agent, memory: Memory, state: int, action: int, arrival: int, reward: float, rng: np.random.Generator
) -> None:
    """Update a pair's counts, planning reward, row and ζ, in that order: the reward uses ζ from before this visit."""
    pair = np.uintp(state), np.uintp(action)
    arrivals, counts = memory.arrivals[pair], memory.counts[pair]
    outcome = 0
    while outcome < memory.outcomes[pair] and arrivals[outcome] != arrival:
        outcome += 1
    outcomes = memory.outcomes[pair] = max(memory.outcomes[pair], outcome + 1)
    arrivals[outcome] = arrival
    counts[outcome] += 1
    memory.visits[pair] += 1
    memory.reward_sums[pair] += reward
    visits = memory.visits[pair]
    mean = memory.model_plan.rewards[at(state, action)] = memory.reward_sums[pair] / visits

    known = visits >= agent.known_visits[pair] and memory.zetas[pair] < agent.known_zeta
    memory.frozen[pair] = known and agent.freeze
    memory.plan.rewards[at(state, action)] = (
        agent.r_max  # equations 3 and 8
        if agent.optimistic and not known
        else mean
        + agent.count_bonus / (1 + memory.prior_sums[pair] + visits)  # equation 5
        + agent.progress_bonus / (1 + 1 / math.sqrt(memory.zetas[pair]))  # equation 9
    )

    weights, total = counts, memory.prior_sums[pair] + visits  # equations 1 and 4
    if agent.draws:
        weights, total = memory.weights, draw_weights(counts, memory.weights, rng)
    set_row(memory.model, state, action, arrivals[:outcomes], weights, total)

    if agent.progress.window:
        earlier, window = memory.earlier_counts[pair], memory.window[pair]
        slot = visits % len(window)
        earlier[window[slot]] += visits > len(window)
        window[slot] = outcome
        memory.zetas[pair] = zeta(agent.progress, counts[:outcomes], earlier[:outcomes], visits, len(counts))


@lean_kernel(forceinline=True)
def _model_policy(memory: Memory, discount: float, noise: np.ndarray, policy: np.ndarray) -> None:
    plan_afresh(memory.model, memory.model_plan, discount, len(policy))
    greedy_policy(memory.model_plan, 0.0, noise, policy)


@lean_kernel(forceinline=True)
def _measure(agent: Agent, memory: Memory, truth: Truth, batch: Batch, point: int) -> None:
    _model_policy(memory, truth.discount, batch.noise[point, 0], batch.policy)
    batch.errors[point, 0] = policy_error(truth, batch.policy, 0.0, batch.system)
    greedy_policy(memory.plan, agent.tie_tolerance, batch.noise[point, 1], batch.policy)
    batch.errors[point, 1] = policy_error(truth, batch.policy, agent.epsilon, batch.system)
