"""Every kind of search, and every kind of fault, on one cluster of namespaces. Run them with `pytest -m drill`.

Ray keeps its own time limits here, so a silent machine takes about a minute to be given up.
"""

import importlib.util
import json
import os
import random
import shutil
import signal
import time
from pathlib import Path

import pytest

import rlsearch
from tests.cluster.lab import HEAD, Lab, as_from_a_terminal, finish, send, until, why_not
from tests.cluster.searches import (
    attempts,
    check,
    files_with,
    hold,
    release,
    search,
    starts,
    wait_for,
    wait_until_held,
)

pytestmark = [pytest.mark.drill, pytest.mark.timeout(2400)]
BOTH = {"first", "second"}


@pytest.fixture(scope="module")
def lab():
    if reason := why_not():
        pytest.skip(reason)
    with Lab() as lab:
        lab["head"].start_head()
        for name in sorted(BOTH):
            lab[name].join()
        for name in BOTH:
            lab[name].wait_for_node()
        yield lab
        token = (lab["head"].home / ".ray" / "auth_token").read_text()
        assert {file.name for file in files_with(token, lab.root)} == {"auth_token"}


@pytest.fixture
def head(lab):
    return lab["head"]


@pytest.fixture
def first(lab):
    yield lab["first"]
    release(lab["first"])


@pytest.fixture
def second(lab):
    yield lab["second"]
    release(lab["second"])


@pytest.fixture
def robot(lab):
    switch_on_robot(lab["robot"])
    yield lab["robot"]
    lab["robot"].switch_off()


def switch_on_robot(robot):
    robot.boot()
    (robot.home / "arm.jsonl").unlink(missing_ok=True)
    until(robot.start("platform", "robot", "emulate", "--record", "arm.jsonl").output)
    robot.join("robot", cpus=0)
    robot.wait_for_node()


@pytest.mark.parametrize("name", ["simulator", "grid"])
def test_a_built_in_search_equals_one_machines(head, first, name):
    finish(search(head, name, name))
    assert check(head.home / name, name) == BOTH
    assert (head.home / name / "report.html").exists()
    assert not first.sh(f"find {head.lab.root} -name study.sqlite")


def test_the_users_module_reaches_every_node(head, first, second):
    hold(first, second)
    driver = search(head, "own", "own")
    wait_until_held(driver, first, second)
    release(first, second)
    finish(driver)
    assert check(head.home / "own", "own") == BOTH


def test_an_error_is_not_retried_and_a_crash_is_once(lab, head):
    before, configs = starts(lab), "configs=[{name: raises, fault: raise}, {name: exits, fault: exit}, {name: fine}]"
    flags = ["--set", configs, "--set", "gain=0.5", "--set", "samples=null", "--seeds", 1]
    finish(search(head, "own", "errors", *flags))
    errors = rlsearch.export(head.home / "errors").set_index("config")["error"].dropna()
    assert errors.index.tolist() == ["exits", "raises"]
    assert errors["exits"].startswith("The run killed its worker twice")
    assert errors["raises"].startswith("KeyError: 'no such gain, says <secret>'")
    assert starts(lab) - before == 1 + 2 + 1


@pytest.mark.parametrize("variables", [{}, {"RAY_AUTH_MODE": "disabled"}], ids=["no token", "authentication off"])
def test_a_client_without_the_token_is_refused(lab, variables):
    assert "don't share a token" in finish(search(lab["stranger"], "own", "study", **variables), status=2)


def test_a_worker_node_is_killed(lab, head, first, second):
    before = starts(lab)
    hold(second)
    driver = search(head, "own", "killed", "--set", "sleep=1")
    for _ in range(2):  # Twice would fail a run, if it counted.
        hold(first)
        wait_until_held(driver, first, second)
        first.kill()
        first.boot()
        first.join()
    wait_for(driver, lambda: driver.output().count("The node first (192.0.2.2) has left") == 2)
    release(first, second)
    finish(driver)
    check(head.home / "killed", "own")
    assert starts(lab) - before == 12 + 2


def test_a_worker_node_is_shut_down(head, first, second):
    """Its worker dies first, as if the run had crashed, and with no other node the same run comes back to it."""
    second.switch_off()
    hold(first)
    driver = search(head, "own", "shut", "--workers", 1)
    for _ in range(2):
        wait_until_held(driver, first)
        first.switch_off()
        hold(first)
        first.boot()
        first.join()
    release(first)
    finish(driver)
    second.boot()
    second.join()
    second.wait_for_node()
    assert check(head.home / "shut", "own") == {"first"}


def test_a_worker_node_is_cut_off_and_restored(head, first, second):
    hold(first, second)
    driver = search(head, "own", "cut")
    wait_until_held(driver, first, second)
    first.plug(False)
    release(first)  # Its run ends where nobody hears of it.
    wait_for(driver, lambda: "The node first (192.0.2.2) has left" in driver.output())
    first.plug(True)
    wait_for(driver, lambda: len(attempts(head.home / "cut")) >= 3)
    release(second)
    finish(driver)
    assert check(head.home / "cut", "own") == BOTH


def test_the_driver_is_killed_at_20_random_moments(head):
    study, flags, moments = head.home / "kills", ["--seeds", 50, "--set", "sleep=0.3"], random.Random(0)
    start_up = None
    for kill in range(20):
        stored, began, driver = len(attempts(study)), time.monotonic(), search(head, "own", "kills", *flags)
        if start_up and kill % 2:  # Anywhere from the interpreter's start to the first result.
            time.sleep(moments.uniform(0.01, 0.9) * start_up)
        else:
            wait_for(driver, lambda: len(attempts(study)) > stored)  # noqa: B023
            start_up = min(start_up or 1e9, time.monotonic() - began)
            time.sleep(moments.uniform(0, 1.5))
        send(driver, signal.SIGKILL)
        finish(driver, status=-signal.SIGKILL)
        assert len(attempts(study)) >= stored
    finish(search(head, "own", "kills", *flags))
    assert check(study, "own", seeds=50) == BOTH


def test_an_adaptive_search_of_a_function_and_a_command_on_two_tasks_is_killed_everywhere(head, first, second):
    study, moments, driver = head.home / "mixed", random.Random(0), search(head, "mixed", "mixed")
    for victim in ["driver", "worker", "node"] * 3:
        stored = len(attempts(study))
        wait_for(driver, lambda: len(attempts(study)) >= stored + 4)  # noqa: B023
        time.sleep(moments.uniform(0, 1.5))
        if victim == "driver":
            send(driver, signal.SIGKILL)
            finish(driver, status=-signal.SIGKILL)
            driver = search(head, "mixed", "mixed")
        elif victim == "worker":
            until(lambda: first.kill_workers() or second.kill_workers())
        else:
            machine = moments.choice([first, second])
            machine.kill()
            machine.boot()
            machine.join()
    finish(driver)
    assert check(study, "mixed") == BOTH
    runs = rlsearch.export(study)
    assert set(runs[runs["stage"] == "search"].groupby(["algorithm", "task"]).size()) == {40}


def test_the_studys_disk_is_full(head):
    head.sh("mkdir small && mount -t tmpfs -o size=600k tmpfs small")
    message = finish(search(head, "grid", "small/study"), status=1)
    assert "small/study: database or disk is full. What it held before is safe." in message
    assert "Traceback" not in message
    head.sh("mount -o remount,size=200m small && cp -r small/study full")
    assert 0 < len(attempts(head.home / "full")) < 300
    finish(search(head, "grid", "small/study"))
    head.sh("cp -r small/study mended")
    check(head.home / "mended", "grid")


def test_robot_runs_stay_on_the_robot_node(head, robot):
    finish(search(head, "arm", "arm", "--yes"))
    runs = rlsearch.export(head.home / "arm")
    assert runs[["status", "node", "emulated"]].values.tolist() == [["ok", "robot", True]] * 2


def test_the_robot_node_is_lost_and_the_arm_waits_for_resume(head, robot):
    driver = search(head, "arm", "lost", "--yes")
    record = robot.home / "arm.jsonl"
    wait_for(driver, lambda: record.exists() and record.read_text().count("speedj") > 100)
    robot.kill()
    switch_on_robot(robot)
    wait_for(driver, lambda: "platform robot resume" in driver.output())
    time.sleep(5)
    assert "speedj" not in record.read_text()
    assert attempts(head.home / "lost") == ["interrupted"]
    assert "Resumed" in robot.run("platform", "robot", "resume", "--yes")
    finish(driver)
    assert attempts(head.home / "lost") == ["interrupted", "ok", "ok"]
    assert "speedj" in record.read_text()


def test_a_node_of_another_release_is_refused(lab, head, first, second):
    stale = lab["stale"]
    package = Path(rlsearch.__file__).parent
    shutil.copytree(package, stale.home / "old" / "rlsearch", ignore=shutil.ignore_patterns("__pycache__"))
    with (stale.home / "old" / "rlsearch" / "worker.py").open("a") as source:
        source.write("LIVE_EVERY = 3.0\n")
    stale.variables["PYTHONPATH"] = f"{lab.root}/home/old:{os.environ.get('PYTHONPATH', '')}"
    hold(first, second)
    driver = search(head, "own", "stale")
    wait_until_held(driver, first, second)
    stale.join()
    refusal = f"The node stale ({stale.ip}) has rlsearch "
    assert refusal in finish(driver, status=1)
    assert refusal in finish(search(head, "own", "stale"), status=2)
    assert not (stale.home / "ledger").exists()
    stale.switch_off()
    release(first, second)
    finish(search(head, "own", "stale"))
    check(head.home / "stale", "own")


def test_a_node_compiles_once_for_all_its_workers(lab, head):
    fresh = lab["fresh"]
    fresh.variables.update(NUMBA_CACHE_DIR=f"{lab.root}/kernels", NUMBA_DEBUG_CACHE="1")
    fresh.join(cpus=3, flags=["--resources", '{"fresh": 3}'])
    fresh.wait_for_node()
    finish(search(head, "grid", "fresh", "--set", "resources={fresh: 1}"))
    fresh.switch_off()
    logs = [log.read_text() for log in fresh.disk.glob("ray/session_2*/logs/worker*.out")]
    saved = [line for log in logs for line in log.splitlines() if "data saved to" in line]
    assert len(saved) == len(set(saved)) > 0
    assert sum("data loaded from" in log for log in logs) >= 2
    assert check(head.home / "fresh", "grid") == {"fresh"}


def test_a_search_runs_as_a_job(lab, head):
    if not importlib.util.find_spec("aiohttp_cors"):
        pytest.skip("Ray's job server needs the extra `cluster`")
    shutil.copytree(Path(__file__).with_name("project"), head.home / "upload")
    submit = ["ray", "job", "submit", "--address", "http://127.0.0.1:8265", "--working-dir", "upload", "--"]
    assert "which Ray deletes afterwards" in head.run(*submit, "platform", "search", "own.yaml", status=1)
    head.run(*submit, "platform", "search", "own.yaml", "--out", f"{lab.root}/home/job")
    check(head.home / "job", "own")
    refusal = head.run(*submit, "touch", f"{lab.root}/home/let-in", status=1, RAY_AUTH_MODE="disabled")
    assert "AuthenticationError" in refusal
    assert not (head.home / "let-in").exists()


def test_the_head_is_killed_and_restarted(lab, head, first, second):
    laptop = lab["laptop"]
    laptop.take_token()
    hold(first)
    driver = search(laptop, "own", "study", "--set", "sleep=1")
    wait_for(driver, lambda: len(attempts(laptop.home / "study")) >= 2)
    head.kill()
    message = finish(driver, status=1)
    assert "Every finished run is stored" in message
    release(first)
    head.boot()
    head.start_head()
    finish(search(laptop, "own", "study", "--set", "sleep=1"))  # The workers come back by themselves.
    check(laptop.home / "study", "own")


@pytest.mark.parametrize("interface", ["rtde", "realtime"])
@pytest.mark.parametrize("target", ["search", "robot", "head"])
def test_ctrl_z_ctrl_c_and_sigterm_bring_the_arm_to_rest(lab, head, robot, target, interface):
    """The search is on a laptop, so the workstation can't see its process. The emulated arm's own record judges."""
    laptop, record = lab["laptop"], robot.home / "arm.jsonl"
    laptop.take_token()

    def seconds_to_rest(process, number):
        with record.open() as lines:
            lines.seek(0, os.SEEK_END), lines.readline()
            until(lambda: any(abs(json.loads(line)["speeds"][1]) > 0.05 for line in lines.readlines()[-2:-1]))
            sent = time.monotonic()
            as_from_a_terminal(process, number)
            time.sleep(3)
            ticks = [event for event in map(json.loads, lines.readlines()[1:-1]) if event["kind"] == "tick"]
        print(f"{target}, {interface}, {number.name}: at rest after {ticks[-1]['wall'] - sent:.3f} s")
        return ticks[-1]["wall"] - sent

    for number in (signal.SIGINT, signal.SIGTERM):
        driver = search(laptop, "swing", f"{target}-{interface}", "--yes", "--set", f"interface={interface}")
        process = driver if target == "search" else lab[target].node
        if number == signal.SIGINT:
            assert seconds_to_rest(process, signal.SIGTSTP) < 0.5
            as_from_a_terminal(process, signal.SIGCONT)
        assert seconds_to_rest(process, number) < 0.5
        process.wait(120)
        as_from_a_terminal(driver, signal.SIGKILL)
        assert "not paused" in robot.run("platform", "robot", "resume")
        if target == "head":
            head.start_head()
        if target != "search":
            as_from_a_terminal(robot.node, signal.SIGTERM)
            robot.node.wait(120)
            robot.join("robot", cpus=0)
            robot.wait_for_node()


def test_an_autoscaler_sees_demand_while_there_are_no_workers():
    """The test plays the autoscaler: it reads what Ray is asked for, and then brings a node of a new kind."""
    if reason := why_not():
        pytest.skip(reason)
    with Lab(RAY_NODE_TYPE_NAME="a-group") as lab:
        head = lab["head"]
        head.start_head("--include-dashboard", "false")
        driver = search(head, "own", "study", "--set", "resources={CPU: 2}")
        wait_for(driver, lambda: "Waiting for a node: a run asks for 2 CPU" in driver.output())
        until(lambda: "{'CPU': 2.0} * 1 (PACK): 8+ pending" in head.run("ray", "status", "--address", f"{HEAD}:6379"))
        lab["new"].join(cpus=2)
        finish(driver)
        assert check(head.home / "study", "own") == {"new"}
