"""Rebuilds, from a study alone, the job under which a stored run was made."""

from rlsearch.errors import InputError
from rlsearch.job import Job
from rlsearch.record import RunKey, Task
from rlsearch.study import Study

ROBOTS = ("ur5", "senseact")  # By name, since looking another host up may import the user's code.


def restore(study: Study, key: RunKey) -> tuple[Job, Task]:
    launch, params = study.origin(key)
    settings = launch.settings
    if "algorithm" not in settings:
        raise InputError(f"{study.folder}: these results were imported, so the study doesn't know how to run them")
    stage = settings["confirm"] if key.stage == "confirm" else settings
    if "__main__:" in settings["algorithm"] + stage["host"]:
        raise InputError(f"{study.folder}: its code was defined in a script or notebook. Put it in a module of its own")
    files = {file.relative_to(study.folder).as_posix(): file.read_bytes() for file in study.folder.glob("files/*/*")}
    job = Job(
        algorithm_name=settings["algorithm"],
        host_name=stage["host"],
        host_params=stage["host_params"],
        steps=stage["steps"],
        objective=settings["objective"],
        time_limit=settings["time_limit"],
        folder=study.code_folder(settings),
        files=files,
    )
    now = (study.settings.get("confirm") or {}) if key.stage == "confirm" else study.settings
    if job.host_name in ROBOTS and now.get("host") == job.host_name:
        # The address that the run had may be another machine's by now.
        job.host_params = job.host_params | {k: v for k, v in now["host_params"].items() if k in job.host.incidental}
    return job, Task(key, params)
