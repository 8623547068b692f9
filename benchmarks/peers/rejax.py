"""rejax's PPO on a task in JAX, in both arrangements of ten seeds."""

import time
from typing import Any

import jax
import rejax

SEEDS = 10


def seconds_per_step(env: Any, p: Any, steps: int) -> dict[str, float]:
    """For each step of one seed, with the networks, batch sizes and passes of our parameters `p`.

    `env` is a gymnax environment or its name. Compiling, making the first weights and a first batch are left out,
    and nothing is evaluated.
    """
    algorithm = rejax.PPO.create(
        env=env,
        agent_kwargs={"hidden_layer_sizes": [p.hidden_size] * p.hidden_layers, "activation": "tanh"},
        num_envs=1,
        num_steps=p.batch_size,
        num_minibatches=p.batch_size // p.minibatch_size,
        num_epochs=p.epochs,
        learning_rate=p.step_size,
        gamma=p.gamma,
        gae_lambda=p.lam,
        clip_eps=p.clip,
        ent_coef=p.entropy_coef,
        normalize_observations=p.normalize_observations,
    )
    batches = -(-steps // p.batch_size)

    def train(state: Any, count: int) -> Any:
        return jax.lax.fori_loop(0, count, lambda _, state: algorithm.train_iteration(state), state)

    def timed(function: Any, state: Any, seeds: int) -> float:
        compiled = jax.jit(function).lower(state, 1).compile()
        jax.block_until_ready(compiled(state, 1))
        start = time.process_time()
        jax.block_until_ready(compiled(state, batches))
        return (time.process_time() - start) / (seeds * batches * p.batch_size)

    states = jax.jit(jax.vmap(algorithm.init_state))(jax.random.split(jax.random.key(0), SEEDS))
    return {
        "in turn": timed(train, jax.tree.map(lambda leaf: leaf[0], states), 1),
        "vmap": timed(jax.vmap(train, (0, None)), states, SEEDS),
    }
