import shutil

import pytest

import rlsearch
from rlsearch import InputError
from tests.inline import search_inline

SEARCH_FILE = """
    from rlsearch import Search
    import gains

    def train(params, env, seed, report):
        env.reset()
        for step in range(1, report.steps + 1):
            if any(env.step(env.action_space.sample())[2:4]):
                env.reset()
        report(step, gain=gains.read())
        if params["fail"]:
            open("gone.txt")

    search = Search(algorithm=train, host="gym:CartPole-v1", params={"fail": {"grid": [0, 1]}}, seeds=2, steps=200)
"""


@pytest.fixture
def project(write):
    write("lab/gain.txt", "7")
    write("lab/gains.py", "def read():\n    return float(open('gain.txt').read())\n")
    return write("lab/mine.py", SEARCH_FILE)


def test_modules_and_paths_start_beside_the_search_file(project, tmp_path):
    search_inline(project, tmp_path / "out")
    good, bad = (rlsearch.export(tmp_path / "out").query("fail == @fail") for fail in (0, 1))
    assert list(good["gain"]) == [7, 7]
    assert good["score"].equals(good["average_return"])
    assert 'File "mine.py", line 12' in bad["error"].iloc[0]
    assert rlsearch.replay(tmp_path / "out", "fail=0", 1)["identical"].all()
    assert search_inline(tmp_path / "out" / "study.yaml", tmp_path / "out") == []
    for file in ("study.sqlite", "study.yaml"):
        assert str(tmp_path).encode() not in (tmp_path / "out" / file).read_bytes()


def test_edited_code_is_refused_but_not_comments_or_budgets(project, tmp_path, write):
    search_inline(project, tmp_path / "out")
    project.write_text("# Mine.\n" + project.read_text().replace("seeds=2", "seeds=3"))
    assert len(search_inline(project, tmp_path / "out")) == 2
    write("lab/gains.py", "def read():\n    return 8\n")
    with pytest.raises(InputError, match=r"gains\.py was edited"):
        search_inline(project, tmp_path / "out")


def test_a_project_moves_with_its_study(project, tmp_path):
    search_inline(project, project.parent / "studies" / "mine")
    shutil.move(project.parent, tmp_path / "elsewhere")
    assert rlsearch.replay(tmp_path / "elsewhere" / "studies" / "mine", "fail=0", 0)["identical"].all()


def test_a_missing_objective_fails_the_run_with_the_choices(project, tmp_path):
    search_inline(project, tmp_path / "out", objective="gian")
    assert "Did you mean 'gain'?" in rlsearch.export(tmp_path / "out")["error"][0]


def test_a_run_too_short_for_an_episode_says_so(project, tmp_path):
    search_inline(project, tmp_path / "out", objective="average_return", steps=3)
    assert "No episode ended in 3 steps." in rlsearch.export(tmp_path / "out")["error"][0]
