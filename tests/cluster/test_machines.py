"""A head, two workers and a laptop, in one story. `test_drills.py` has the long version."""

import pytest

from tests.cluster.lab import Lab, finish, why_not
from tests.cluster.searches import check, files_with, hold, release, search, wait_for, wait_until_held

# Ray would take about a minute to give up a silent node.
IMPATIENT = {"RAY_health_check_period_ms": "500", "RAY_health_check_timeout_ms": "2000"}


@pytest.mark.timeout(900)
def test_a_search_from_a_laptop_outlives_one_worker_and_uses_a_new_one():
    if reason := why_not():
        pytest.skip(reason)
    with Lab(**IMPATIENT) as lab:
        head, first, second, laptop = (lab[name] for name in ("head", "first", "second", "laptop"))
        head.start_head("--include-dashboard", "false")
        hold(first, second)
        first.join()

        refusal = finish(search(laptop, "own", "study", RAY_AUTH_TOKEN="0" * 64), status=2)
        assert "don't share a token" in refusal
        assert "Traceback" not in refusal
        assert not (laptop.home / "study").exists()

        laptop.take_token()
        driver = search(laptop, "own", "study")
        wait_until_held(driver, first)
        second.join()
        wait_until_held(driver, second)
        first.kill()
        wait_for(driver, lambda: "The node first (192.0.2.2) has left" in driver.output())
        release(second)
        output = finish(driver)

        assert check(laptop.home / "study", "own") == {"second"}
        assert "The node second (192.0.2.3) has joined. Now 2 at a time." in output
        assert "learner.py" not in second.sh(f"find {lab.root}/home")
        token = head.home / ".ray" / "auth_token"
        assert token.stat().st_mode & 0o777 == 0o600
        assert {file.name for file in files_with(token.read_text(), lab.root)} == {"auth_token"}
