"""The one writer of a study. It holds the lock, and commits each result as it arrives."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from filelock import FileLock, Timeout

from rlsearch.errors import InputError, SearchError
from rlsearch.runs.record import JobKey, Live, RunKey, RunRecord
from rlsearch.study import decisions, outputs, parts, search_copy
from rlsearch.study.files import not_ours, write_whole
from rlsearch.study.opening import open_to_write
from rlsearch.study.reader import Config, Launch, Study
from rlsearch.study.schema import DATABASE, KEY, LIVE, pack_arrays, pack_series, pack_values, unpack_series
from rlsearch.study.secrets import Secrets
from rlsearch.study.setting import UNEXPECTED_CODE, Setting, code_differences, differences, merged

_PLAIN_DETAILS = {"started", "node", "cpu"}


class _Stamp(NamedTuple):
    """The last columns of a run's row, which all the runs of a job share."""

    task: str
    algorithm: str
    setting: int
    steps: int | None


class StudyWriter(Study):
    """Use it in a `with` block. It makes the study if there is none."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        self.secrets = Secrets()
        """Hidden in each run's error and details."""
        self._lock = FileLock(lock := self.folder / "study.lock")
        if lock.is_file() and lock.stat().st_size:  # Ours is empty, and locking would empty this one.
            raise not_ours(lock)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"{folder}: another search is running in this folder. Wait, or give another --out"
            ) from None
        except OSError as error:
            raise InputError(f"{folder}: can't write a study here: {error.strerror}") from None
        with ExitStack() as stack:
            stack.callback(self._lock.release)
            self._open(stack)
            self._closing = stack.pop_all()

    def _open(self, stack: ExitStack) -> None:
        self.db = open_to_write(self.folder / DATABASE, stack)
        # With a write-ahead log, readers never hold up the writer, and a commit outlives kill -9 without an fsync.
        self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        self._launch = self.db.execute("SELECT max(id) FROM launches").fetchone()[0]
        self._configs = super().config_rows()
        self._config_ids = dict(self.db.execute("SELECT name, id FROM configs WHERE current"))
        self._last_code: tuple[int, Any] | None = None
        self._read_stamps()
        self._keep_cut_runs()
        self.remember(writer=[psutil.Process().pid, psutil.Process().create_time()])

    def __exit__(self, *error: object) -> None:
        # On a full disk, or with a reader in the way, the next writer does this instead.
        with suppress(sqlite3.Error):
            self._keep_cut_runs()
            self.remember(writer=None)
            # Back to a single file, which also opens from a read-only folder.
            self.db.executescript("PRAGMA busy_timeout = 500; PRAGMA journal_mode = DELETE")
        self._closing.close()

    def begin(
        self, launch: Launch, settings: Mapping[JobKey, Setting] | None = None, files: Mapping[str, bytes] | None = None
    ) -> None:
        """Record a launch, and make its `settings` the current ones. `files` are copied into the folder.

        Imported results have no settings.
        """
        for name, data in (files or {}).items():
            write_whole(self.folder / name, data)
        with self.db:
            query = "INSERT INTO launches (settings, literal, code, provenance) VALUES (?, ?, ?, ?)"
            row = *pack_values(launch.settings), json.dumps(launch.code), json.dumps(launch.provenance)
            self._launch = self.db.execute(query, row).lastrowid
            self.db.execute("DELETE FROM notes WHERE name = ?", (UNEXPECTED_CODE,))
            settings = settings or {key: {} for key in parts.job_keys(launch.settings)}
            self._make_current({parts.as_stored(key, launch.settings): each for key, each in settings.items()})
        self._read_stamps()

    def open_to_workers(self) -> None:
        """From now until it is closed, runs may write their own folders in the study."""
        self._closing.enter_context(outputs.open_to_workers(self.folder))

    def _make_current(self, settings: Mapping[JobKey, Setting]) -> None:
        before = self.current_settings()
        now = {key: self._number_of(setting, before.get(key)) for key, setting in settings.items()}
        # What was decided and confirmed belongs to the search's earlier setting.
        outdated = {key[1:] for key, number in before.items() if key.stage == "search" and now.get(key) != number}
        self.db.executemany("DELETE FROM current_settings WHERE task = ? AND algorithm = ?", outdated)
        if outdated:
            notes = ("finalists", "dropped", decisions.NOTE, decisions.SEARCH_RANGES)
            self.db.executemany("DELETE FROM notes WHERE name = ?", zip(notes))
        query = "REPLACE INTO current_settings (stage, task, algorithm, setting) VALUES (?, ?, ?, ?)"
        self.db.executemany(query, [(*key, number) for key, number in now.items()])

    def _number_of(self, setting: Setting, preferred: int | None) -> int:
        """Of the stored setting that this one is, which is added if it is new."""
        stored = self.all_settings()
        same = [number for number, each in stored.items() if not differences(each, setting)]
        number = preferred if preferred in same else max(same, default=max(stored, default=0) + 1)
        assert number is not None
        setting = merged(stored[number], setting) if same else setting
        self.db.execute("REPLACE INTO settings VALUES (?, ?, ?)", (number, *pack_values(setting)))
        return number

    def _read_stamps(self) -> None:
        query = f"""SELECT stage, {parts.key_columns(self.settings)}, task, algorithm, setting,
                    json_extract(description, '$.steps') FROM current_settings JOIN settings ON id = setting"""
        self._stamps = {JobKey(*row[:3]): _Stamp(*row[3:]) for row in self.db.execute(query)}

    def start_over(self) -> None:
        """Set every run and configuration aside, as earlier attempts."""
        self.db.executescript(
            "BEGIN; UPDATE runs SET latest = 0; UPDATE configs SET current = 0; DELETE FROM exclusions;"
            "DELETE FROM notes WHERE name NOT IN ('writer', 'tensorboard parameters'); COMMIT"
        )
        self._configs.clear()

    def config_rows(self) -> dict[str, Config]:
        return self._configs

    def add_configs(self, configs: Mapping[str, Config]) -> None:
        """Each name must be new to the study."""
        query = "INSERT INTO configs (name, params, literal, algorithm, same_as) VALUES (?, ?, ?, ?, ?)"
        with self.db:
            for name, config in configs.items():
                assert name not in self._configs, name
                self._config_ids[name] = self.db.execute(query, (name, *pack_values(config[0]), *config[1:])).lastrowid
                self._configs[name] = config

    def add_runs(self, records: Iterable[RunRecord]) -> None:
        """Raises SearchError, once all are stored, if one was made with other code than its setting's.

        Such a run is kept as interrupted, so it is never scored.
        """
        changes: list[str] = []
        with self.db:
            for record in records:
                if found := self._add_code(record):
                    changes, record.status, record.scores, record.policy = found, "interrupted", {}, None
                    record.error = f"It was made with other code than the study's runs: {'; '.join(found)}."
                record.error = record.error and self.secrets.hide_in_text(record.error)
                self._insert(record)
        if changes:
            raise SearchError(
                f"A run was made with other code than the study's runs, so the search stopped: {'; '.join(changes)}. "
                "Put the code back and give the same command, or give --allow-changes to go on with the new code."
            )

    def _add_code(self, record: RunRecord) -> list[str]:
        """Add what the run loaded to its setting, unless that differs from what is there. Returns the differences."""
        number = self._stamps[record.key.job].setting
        if not record.code or self._last_code == (number, record.code):
            return []
        setting = self.all_settings()[number]
        if changes := list(code_differences(setting["code"], record.code)):
            self.db.execute("REPLACE INTO notes VALUES (?, ?)", (UNEXPECTED_CODE, json.dumps(record.code)))
            return changes
        setting = merged(setting, {**setting, "code": record.code})
        self.db.execute("REPLACE INTO settings VALUES (?, ?, ?)", (number, *pack_values(setting)))
        self._last_code = number, record.code
        return []

    def remember(self, **notes: Any) -> None:
        with self.db:
            self.db.executemany("REPLACE INTO notes VALUES (?, ?)", [(k, json.dumps(v)) for k, v in notes.items()])

    def forget(self, prefix: str) -> None:
        """The notes whose names start so."""
        with self.db:
            self.db.execute("DELETE FROM notes WHERE substr(name, 1, ?) = ?", (len(prefix), prefix))

    def exclude(self, key: RunKey, reason: str | None) -> None:
        """Leave a run out of the statistics for `reason`, or with None, put it back."""
        whole_key = self._run(key, KEY)
        with self.db:
            self.db.execute(f"DELETE FROM exclusions WHERE ({KEY}) = (?, ?, ?, ?, ?, ?)", whole_key)
            if reason is not None:
                self.db.execute(
                    f"INSERT INTO exclusions ({KEY}, reason) VALUES (?, ?, ?, ?, ?, ?, ?)", (*whole_key, reason)
                )

    def excluded_at(self, decision: str) -> set[RunKey]:
        """The runs that were excluded when this decision was first made, which may be now."""
        made = self.recall(decisions.NOTE, {})
        if decision not in made:
            made[decision] = sorted(self.excluded())
            self.remember(**{decisions.NOTE: made})
        return {RunKey(*key) for key in made[decision]}

    def show_live(self, runs: Iterable[tuple[Live, str | None]]) -> None:
        """Replace the runs in progress. Each comes with its host if its episodes must outlive an interruption."""
        with self.db:
            self.db.execute("DELETE FROM live")
            for live, host in runs:
                latest = {metric: float(curve.values[-1]) for metric, curve in live.curves.items() if len(curve.values)}
                kept = pack_series(live.episodes) if host and live.step else (None, None)
                row = (*live.key[:4], live.step, live.note, json.dumps(latest), host, live.emulated, *kept)
                task = self._stamps[live.key.job].task
                self.db.execute("INSERT INTO live VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, task))

    def outcomes(self, retry_failed: bool) -> Iterator[tuple[RunKey, dict[str, float]]]:
        """The scores of each run that needn't be made again. One that failed or diverged has none."""
        objective = self.objective()
        query = f"""SELECT {self._key_columns()}, status, scores FROM last_attempts
                    WHERE is_current AND status != 'interrupted'"""
        for *key, status, text in self.db.execute(query).fetchall():
            scores = json.loads(text)
            if not (retry_failed and (status == "failed" or (status == "ok" and objective not in scores))):
                yield RunKey(*key), scores

    def write_yaml(self) -> bool:
        """Returns False if the file is the user's own, and so was left as it is."""
        settings = {name: value for name, value in self.settings.items() if value is not None}
        drawn = [{**params, "name": name} for name, params in self.configs().items()]
        drawn = [{"name": entry["name"], **entry} for entry in drawn]
        return search_copy.write(self.folder, {**settings, "drawn": drawn})

    def _insert(self, record: RunRecord) -> None:
        stamp = self._stamps[record.key.job]
        whole_key = *record.key[:4], stamp.task, stamp.setting
        self.db.execute(f"UPDATE runs SET latest = 0 WHERE latest AND ({KEY}) = (?, ?, ?, ?, ?, ?)", whole_key)
        self.db.execute("DELETE FROM live WHERE (config, stage, seed, repeat, task) = (?, ?, ?, ?, ?)", whole_key[:5])
        run = self.db.execute(
            "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *record.key[:4],
                self._launch,
                self._config_ids[record.key.config],
                record.host,
                record.emulated,
                record.status,
                record.seconds,
                json.dumps(record.scores),
                record.error and record.error.encode(errors="backslashreplace").decode(),
                json.dumps(
                    self.secrets.hide(record.details) if record.details.keys() - _PLAIN_DETAILS else record.details
                ),
                *stamp,
            ),
        ).lastrowid
        if len(record.episodes.steps):
            self.db.execute("INSERT INTO episodes VALUES (?, ?, ?)", (run, *pack_series(record.episodes)))
        for metric, curve in record.curves.items():
            self.db.execute("INSERT INTO curves VALUES (?, ?, ?, ?)", (run, metric, *pack_series(curve)))
        if record.policy:
            self.db.execute("INSERT INTO policies VALUES (?, ?)", (run, pack_arrays(record.policy)))
        if record.trace:
            self.db.execute("INSERT INTO traces VALUES (?, ?)", (run, pack_arrays(record.trace)))
        if record.output:
            kept = outputs.keep_files(self.folder, record.key, record.output)
            text = self.secrets.hide_in_text(record.output.text)
            self.db.execute("INSERT INTO outputs VALUES (?, ?, ?)", (run, kept, text))
            record.output = None  # Its files may be large, and the planner keeps some records.

    def _keep_cut_runs(self) -> None:
        """A robot run that its search left unfinished is kept as interrupted, with its episodes so far."""
        query = f"SELECT {self._key_columns()}, host, emulated, steps, returns FROM {LIVE} WHERE steps IS NOT NULL"
        with self.db:
            for *key, host, emulated, steps, returns in self.db.execute(query).fetchall():
                record = RunRecord(RunKey(*key), host, "interrupted", episodes=unpack_series(steps, returns))
                record.emulated, record.error = emulated, "The search stopped during this run."
                self._insert(record)
            self.db.execute("DELETE FROM live")
