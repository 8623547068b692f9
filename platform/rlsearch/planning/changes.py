"""Finds what a search would change in a study: its setting, what its searcher has learnt under, or a name's values."""

from collections.abc import Iterator
from typing import Any

from rlsearch.errors import InputError
from rlsearch.planning.experiment import Experiment, searcher_class
from rlsearch.planning.names import Names
from rlsearch.study import Study
from rlsearch.study.names import identity
from rlsearch.study.setting import UNEXPECTED_CODE, Setting, changed_values, code_differences, differences


def settings_of(experiment: Experiment, study: Study, allow_changes: bool) -> dict[str, Setting]:
    """The search's settings by stage, with the present state of all the code that the study's runs have loaded."""
    stored = study.all_settings()
    earlier = {stage: stored[number].get("code", {}) for stage, number in study.current_settings().items()}
    old = study.settings
    for stage, job in experiment.jobs.items():
        if (old.get("algorithm"), (old.get(stage) or old).get("host")) != (job.algorithm_name, job.host_name):
            earlier.pop(stage, None)
    settings = experiment.stage_settings(study.folder, earlier)
    # What only a run can find, as after it has changed sys.path, is known from the last run that looked.
    # Without the flag the user has put that code back, or the next run will stop the search again.
    for setting in settings.values() if allow_changes else ():
        sources = setting["code"]["sources"]
        setting["code"]["sources"] = {**study.recall(UNEXPECTED_CODE, {}).get("sources", {}), **sources}
    return settings


def check(experiment: Experiment, study: Study, allow_changes: bool) -> list[str]:
    """Refuse the changes by name, or list them if they are allowed or the study has no numbers to compare with."""
    if not (old := study.settings):
        return []
    if "algorithm" not in old:
        raise InputError(f"{study.folder}: holds imported results, which a search can't add to. Give another --out")
    stored, current, stages = study.all_settings(), study.current_settings(), study.stages_with_results()
    settings = settings_of(experiment, study, allow_changes)
    changes = differences(stored[current["search"]], settings["search"])
    if "confirm" in stages and "confirm" in settings and "confirm" in current:
        # Confirming for longer, or elsewhere, is asked for in so many words. An edit may have been forgotten.
        changes += code_differences(stored[current["confirm"]]["code"], settings["confirm"]["code"])
    changes += _of_searcher(experiment, study, old)
    if old["algorithm"] == experiment.search.algorithm:
        changes += _of_values(experiment, study, said=changes.copy())
    changes = list(dict.fromkeys(changes))
    if changes and stages and not allow_changes:
        listed = "".join(f"\n  {change}" for change in changes[:8]) + "\n  ..." * (len(changes) > 8)
        if old["whole_batches"] and not experiment.search.whole_batches:
            listed += "\nTo score new runs as the stored ones were, give --set whole_batches=true."
        raise InputError(
            f"{study.folder}: new runs could not be compared with the stored ones:{listed}\n"
            "Give another --out, or --allow-changes to go on here. The stored runs are then kept, and never pooled "
            "with the new ones."
        )
    return changes


def _of_searcher(experiment: Experiment, study: Study, old: dict[str, Any]) -> Iterator[str]:
    new = experiment.settings(study.folder)
    fields = dict.fromkeys([*searcher_class(old["searcher"]).depends_on, *experiment.searcher.depends_on])
    if old["objective"] != new["objective"] and not study.has_score(new["objective"]):
        fields["objective"] = None
    return changed_values(*({name: side.get(name) for name in fields} for side in (old, new)))


def _of_values(experiment: Experiment, study: Study, said: list[str]) -> Iterator[str]:
    """Each parameter that has another value under some name, once."""
    names, stored, defaults = Names(experiment, study), study.configs(), experiment.space.stored_defaults
    reported = {change.partition(":")[0].removeprefix("params.") for change in said if change.startswith("params.")}
    for name, now in experiment.searcher.known().items():
        if name in stored and not names.find(name, now):
            now = experiment.secrets.hide(now)
            was = {**defaults, **stored[names.versions(name)[-1]]}
            for key in sorted((was.keys() | now.keys()) - reported):
                if identity(was.get(key)) != identity(now.get(key)):
                    reported.add(key)
                    yield f"{key} of {name}: was {was.get(key)!r}, is now {now.get(key)!r}"
