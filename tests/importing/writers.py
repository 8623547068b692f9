"""Logs for the tests, written by the libraries' own writers wherever those are installed with the tests."""

import json
from pathlib import Path

import numpy as np

import rlsearch


def imported(path="logs", **options):
    """The study's runs, and the import's notes as one text."""
    notes = rlsearch.import_results(path, "s", quiet=True, **options).attrs["notes"]
    return rlsearch.export("s"), " ".join(notes)


def seeds_of(runs):
    return runs.groupby("config")["seed"].agg(list).to_dict()


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def monitor_file(path, returns, lengths=500, start=1000.0, task="Toy-v0", times=None, append=False):
    from stable_baselines3.common.monitor import ResultsWriter

    if path.endswith("/"):
        Path(path).mkdir(parents=True, exist_ok=True)
    writer = ResultsWriter(path, {"t_start": start, "env_id": task}, override_existing=not append)
    times = range(1, len(returns) + 1) if times is None else times
    for row in zip(returns, np.broadcast_to(lengths, len(returns)), times, strict=True):
        writer.write_row(dict(zip("rlt", row, strict=True)))
    writer.close()


def event_file(folder, curves, suffix="", arguments=None):
    """`curves` has the (step, value) pairs of each tag. `arguments` go in a table, as CleanRL's do."""
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(folder, filename_suffix=suffix) as writer:
        if arguments:
            rows = [f"|{name}|{value}|" for name, value in arguments.items()]
            writer.add_text("hyperparameters", "\n".join(["|param|value|", "|-|-|", *rows]))
        for tag, points in curves.items():
            for step, value in points:
                writer.add_scalar(tag, value, step)


def level(value, first=1000, last=4000, tag="rollout/ep_rew_mean"):
    return {tag: [(step, value) for step in range(first, last + 1, 1000)]}


def sb3_logs(folder, rows, formats=("csv",)):
    """`rows` are pairs of a step and what is logged at it."""
    from stable_baselines3.common.logger import configure

    logger = configure(folder, list(formats))
    for step, values in rows:
        for name, value in {"time/total_timesteps": step, **values}.items():
            logger.record(name, value)
        logger.dump(step)
    logger.close()


class _Trial:
    """As much of a trial as Tune's loggers ask for."""

    def __init__(self, folder, config):
        self.local_path, self.config, self.evaluated_params, self.storage = str(folder), config, {}, None

    def init_local_path(self):
        Path(self.local_path).mkdir(parents=True, exist_ok=True)


def tune_trial(folder, config, results, first=1):
    """One start of a trial, through Tune's three loggers. No Ray runs."""
    from ray.tune.logger import CSVLoggerCallback, JsonLoggerCallback, TBXLoggerCallback

    trial = _Trial(folder, config)
    trial.init_local_path()
    for earlier in Path(folder).glob("events*"):  # A file's name has the time in whole seconds.
        earlier.rename(earlier.with_name(f"events.out.tfevents.{len(list(Path(folder).glob('events*')))}.box"))
    for logger in (CSVLoggerCallback(), JsonLoggerCallback(), TBXLoggerCallback()):
        logger._restore_from_remote = lambda *arguments: None
        logger.log_trial_start(trial)
        for iteration, result in enumerate(results, first):
            facts = {"trial_id": "ab123_00000", "date": f"2025-01-01_10-00-{iteration:02}", "done": False}
            logger.log_trial_result(
                iteration, trial, {**result, **facts, "training_iteration": iteration, "config": config}
            )
        logger.log_trial_end(trial)


def rllib_result(step, mean):
    """With no `mean`, no episode has ended."""
    episodes = {} if mean is None else {"episode_return_mean": mean, "episode_len_mean": 20.0}
    return {"env_runners": {"num_episodes": 3, **episodes}, "num_env_steps_sampled_lifetime": float(step)}


def spinning_up_run(folder, returns, **config):
    rows = [f"{epoch}\t{value}\t1.5\t-7.0\t{4000 * epoch + 3999}\n" for epoch, value in enumerate(returns)]
    write(
        f"{folder}/progress.txt", "Epoch\tAverageEpRet\tStdEpRet\tAverageTestEpRet\tTotalEnvInteracts\n" + "".join(rows)
    )
    address = hex(abs(hash(folder)))
    own = {"env_fn": f"<function <lambda> at {address}>", "logger": {f"<Logger at {address}>": {"output_dir": folder}}}
    write(f"{folder}/config.json", json.dumps(config | own | {"logger_kwargs": {"output_dir": folder}}))
