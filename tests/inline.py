"""A search through the product's planner, dispatcher and study, with this process in the place of Ray."""

import itertools
import random
from pathlib import Path

from rlsearch import Search, searchfile, usercode
from rlsearch.experiment import prepare
from rlsearch.planner import Planner
from rlsearch.scheduling.dispatch import Dispatcher
from rlsearch.searching import begin
from rlsearch.study.writer import StudyWriter
from rlsearch.worker import execute


def search_inline(search, out, *, slots=1, stop_after=None, retry_failed=False, allow_changes=False, **fields):
    """Return the keys of the runs made. `slots` trials are out at once, and their runs end in a shuffled order."""
    file = None if isinstance(search, Search) else searchfile.find(search)
    search = (searchfile.load(file) if file else search).changed(**fields)
    experiment = prepare(search, file.resolve().parent if file else Path.cwd())
    made, trials, shuffle = [], map(str, itertools.count()), random.Random(slots)
    with StudyWriter(out) as study:
        begin(experiment, study, file, allow_changes)
        dispatcher = Dispatcher(experiment, Planner(experiment, study, retry_failed), study.add_runs)
        while len(made) != stop_after:
            while len(dispatcher.packs) < slots and dispatcher.next_pack(next(trials), slots):
                pass
            if not dispatcher.packs:
                break
            trial, pack = shuffle.choice(list(dispatcher.packs.items()))
            task = next(iter(pack.tasks.values()))
            job = experiment.jobs[task.key.stage]
            with usercode.inside(job.folder):
                record = execute(job, task)
            dispatcher.receive(trial, [record], None)
            made.append(task.key)
            if not pack.tasks:
                dispatcher.close(trial)
        study.write_yaml()
    return made
