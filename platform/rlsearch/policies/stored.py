"""Which policies a study holds for a configuration, and the hosts to try them on."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium

from rlsearch import catalog, usercode
from rlsearch.errors import InputError
from rlsearch.experiment import on_host
from rlsearch.job import Job, with_paths
from rlsearch.policies.plain import PlainPolicy
from rlsearch.record import RunKey
from rlsearch.standings import standings
from rlsearch.study import Study
from rlsearch.validation import respell, within
from rlsearch_analysis.phrases import listing


class Stored(NamedTuple):
    key: RunKey
    host: str
    """Where it was trained."""
    policy: PlainPolicy


def leader(study: Study) -> str:
    """The configuration at the top of `platform status`."""
    if (table := standings(study.results(curves=False))).empty:
        raise InputError(f"{study.folder}: no run has finished")
    return str(table["config"].iloc[0])


def stored_policies(study: Study, config: str | None, seed: int | None, top: int | None) -> list[Stored]:
    """Confirmation runs first, and each stage's best first. With no `config`, those of the one that leads."""
    if "algorithm" not in study.settings:
        raise InputError(f"{study.folder}: these results were imported, so the study holds no policies")
    results = study.results(curves=False)
    # A run that the user left out is given only when asked for by its seed.
    runs = results.runs[(results.runs["status"] == "ok") & (results.runs["excluded"].isna() | (seed is not None))]
    config = leader(study) if config is None else study.config_named(config)
    runs = runs[runs["config"] == config]
    if runs.empty:
        raise InputError(f"{study.folder}: no run of '{config}' has succeeded and been kept")
    if seed is not None and seed not in (seeds := sorted(set(runs["seed"]))):
        listed = listing([str(each) for each in seeds], 12)
        raise InputError(f"{study.folder}: '{config}' has no good run with seed {seed}. Its seeds: {listed}")
    runs = runs if seed is None else runs[runs["seed"] == seed]
    # Repeats of a seed are not independent, and on most hosts they are the same policy.
    runs = runs.sort_values("repeat", kind="stable").drop_duplicates(["stage", "seed"])
    runs = runs.sort_values(["stage", "score", "seed"], ascending=[True, results.mode == "min", True])
    found: list[Stored] = []
    for key in runs[list(RunKey._fields)].itertuples(index=False):
        record = study.record(RunKey(*key))
        if record.policy:
            found.append(Stored(record.key, record.host, PlainPolicy.from_arrays(record.policy)))
        if len(found) == top:
            break
    if not found:
        own = catalog.is_own(algorithm := study.settings["algorithm"])
        hint = ". A training function stores one with report.policy(...)" * own
        raise InputError(f"{study.folder}: the runs of {algorithm} stored no policy{hint}")
    return found


def host_job(study: Study, host: str | None, changes: Mapping[str, Any]) -> Job:
    """A job that can make environments. A host that the study used keeps its parameters, but for `changes`."""
    settings = study.settings
    host = catalog.spelling(host or settings["host"], catalog.HOSTS)
    if host.startswith("__main__:"):
        raise InputError(f"{study.folder}: its host was defined in a script or notebook. Put it in a module of its own")
    stage = next((each for each in (settings, settings.get("confirm")) if each and each["host"] == host), None)
    home = (stage and study.code_folder(settings)) or Path.cwd()
    job = Job(settings["algorithm"], host, {}, 0, "", folder=home)
    if not catalog.is_own(host) and not host.startswith("gym:"):
        job.folder = None
    here, copies = Path.cwd(), study.folder.resolve()
    with usercode.inside(job.folder):
        with within("host"):
            fields = job.host.params.model_fields
        kept = stage["host_params"] if stage else catalog.carried_over(settings["host_params"], host)
        given = {**with_paths(job.host, kept, lambda name: str(copies / name)), **respell(changes, fields)}
        if job.host.robot and "address" in fields and fields["address"].is_required() and "address" not in given:
            raise InputError(f"host {host} needs the arm's address, which has no default: --set address=IP")
        return on_host(job, host, given, 1, here)


def spaces_of(job: Job, seed: int) -> tuple[gymnasium.Space, gymnasium.Space]:
    """The host's observations and actions. No robot is contacted."""
    with (
        usercode.inside(job.folder),
        within(f"host {job.host_name}"),
        usercode.user_errors(job.folder, plain=ValueError),
        closing(job.make_env(seed)) as env,
    ):
        return env.observation_space, env.action_space
