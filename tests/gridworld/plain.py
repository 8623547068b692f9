"""The five agents and both measures in plain NumPy: the tests' oracle, and the benchmark's peer.

It shares no code with the compiled agents, but spends its random numbers as they do, so that whole runs compare.
"""

import numpy as np


def value_iteration(q, rewards, transitions, gamma, pairs):
    """Equation 2, on all of `pairs` at once, until none moves by 1e-3."""
    while True:
        new = np.where(pairs, rewards + gamma * (transitions @ q.max(axis=1)), q)
        if np.abs(new - q).max() < 1e-3:
            return new
        q = new


def policy_value(policy, transitions, rewards, discount):
    """V = r + γ P V, for a policy that gives each action's probability."""
    moves = np.einsum("sa,sat->st", policy, transitions)
    return np.linalg.solve(np.eye(len(policy)) - discount * moves, (policy * rewards).sum(axis=1))


def zeta(arrivals, states, window, alpha, prior, absolute=False):
    """Equations 6 and 7, from the list of states that a pair has led to."""

    def losses(data):
        return -np.log((np.bincount(data)[data] - 1 + prior) / (len(data) - 1 + states * prior))

    if len(arrivals) <= window:
        return 10.0
    now = losses(np.array(arrivals))
    gain = losses(np.array(arrivals[:-window])).mean() - now.mean()
    return max((abs(gain) if absolute else gain) + alpha * now.std(), 1e-3)


def planning_reward(agent, p, mean, visits, threshold, prior_mass, progress):
    """Equations 3, 5, 8 and 9."""
    if agent == "r-max":
        return mean if visits >= threshold else p.r_max
    if agent == "beb":
        return mean + p.beta / (1 + prior_mass + visits)
    if agent == "zeta-r-max":
        return mean if progress < p.m else p.r_max
    if agent == "zeta-eb":
        return mean + p.beta / (1 + 1 / np.sqrt(progress))
    return mean


def freezes(agent, p, visits, threshold, progress):
    if agent == "r-max":
        return p.freeze and visits >= threshold
    if agent == "zeta-r-max":
        return p.freeze and progress < p.m
    if agent == "beb":
        return visits == p.freeze_after
    return agent == "zeta-eb" and p.freeze_below is not None and progress < p.freeze_below


def priors(agent, p, world, rng):
    """R-max's threshold for each pair, and BEB's Dirichlet for each."""
    thresholds, alphas = np.zeros(world.transitions.shape[:2]), np.zeros(world.transitions.shape)
    if agent == "r-max":
        thresholds[:] = rng.integers(p.m, p.m_uncertain, thresholds.shape) if p.prior == "wrong" else p.m
        if p.prior == "informative":
            thresholds[list(world.uncertain_states)] = p.m_uncertain
    if agent == "beb":
        alphas[:] = p.prior_weight if p.prior == "uniform" else p.prior_weight * world.transitions + 1e-5
        if p.prior == "wrong":
            alphas = rng.uniform(1e-5, alphas.max(), alphas.shape)
    return thresholds, alphas


def run(agent, p, env, steps, seeds):
    """One run. Returns the two policy errors before every 50th step, (points, 2), and each episode's return."""
    moves, choices, noise, beliefs = map(seeds.generator, ("environment", "actions", "evaluation", "weights"))
    world, discount, epsilon = env.before, env.params.discount, getattr(p, "epsilon", 0.0)
    states, actions = shape = world.transitions.shape[:2]
    thresholds, alphas = priors(agent, p, world, beliefs)
    q = np.full(shape, (p.r_max + getattr(p, "beta", 0.0)) / (1 - p.gamma))
    counts, model = np.zeros(alphas.shape), np.full(alphas.shape, 1 / states)
    visits, totals, means, planning = np.zeros((4, *shape))
    progress, frozen = np.full(shape, 10.0), np.zeros(shape, bool)
    arrivals = [[[] for _ in range(actions)] for _ in range(states)]
    errors, returns = [], []

    def error(q, epsilon):
        policy = np.full(shape, epsilon / actions)
        policy[np.arange(states), (q + 1e-5 * noise.random(shape)).argmax(axis=1)] += 1 - epsilon
        value = policy_value(policy, world.transitions, world.expected_rewards, discount)
        return (value - world.solution(discount)[0])[world.start_state]

    for step in range(steps):
        if step % 50 == 0:
            best = q.max(axis=1, keepdims=True)
            model_error = error(value_iteration(np.zeros(shape), means, model, discount, True), 0.0)
            errors.append((model_error, error(np.where(q >= best - p.tie_tolerance, best, q), epsilon)))
        if step % env.params.episode_steps == 0:
            s = world.start_state
            returns.append(0.0)
        if step == 899:
            world = env.after

        explore, pick = choices.random(2)
        options = range(actions) if explore < epsilon else np.flatnonzero(q[s] >= q[s].max() - p.tie_tolerance)
        a = options[int(pick * len(options))]
        arrival = np.searchsorted(world.transitions[s, a].cumsum(), moves.random(), side="right")
        reward = world.rewards[s, a, arrival]
        returns[-1] += reward

        if not frozen[s, a]:
            visits[s, a] += 1
            counts[s, a, arrival] += 1
            totals[s, a] += reward
            means[s, a] = totals[s, a] / visits[s, a]
            planning[s, a] = planning_reward(
                agent, p, means[s, a], visits[s, a], thresholds[s, a], alphas[s, a].sum(), progress[s, a]
            )
            frozen[s, a] = freezes(agent, p, visits[s, a], thresholds[s, a], progress[s, a])
            belief = alphas[s, a] + counts[s, a]
            model[s, a] = beliefs.dirichlet(belief) if agent == "beb" and p.model == "draw" else belief / belief.sum()
            if agent.startswith("zeta"):
                arrivals[s][a].append(arrival)
                progress[s, a] = zeta(arrivals[s][a], states, p.window, p.alpha, p.progress_prior, p.absolute_progress)
        q = value_iteration(q, planning, model, p.gamma, visits > 0)
        s = arrival
    return np.array(errors), np.array(returns[: steps // env.params.episode_steps])
