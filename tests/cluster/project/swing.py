def train(params, env, seed, report):
    """Swings the shoulder at the task's top speed, for ever."""
    while True:
        env.reset()
        for step in range(100):
            env.step([1, 0] if step % 50 < 25 else [-1, 0])
