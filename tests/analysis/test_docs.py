"""The example in docs/statistics.md, with the figures that its comments give."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "statistics.md"


def test_the_example_runs_and_gives_its_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    exec(code, names)
    stated = re.findall(r"(.*)  # (.*)", code)
    assert len(stated) == 3
    for call, figures in stated:
        value = eval(call, names)
        places = len(figures.rpartition(".")[2])
        assert " to ".join(f"{each:.{places}f}" for each in (value if isinstance(value, tuple) else [value])) == figures
    assert "a is the best configuration" in (tmp_path / "report.html").read_text(encoding="utf-8")
