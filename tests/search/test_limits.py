"""Input that is too large, or holds itself, is refused before it is built."""

import pytest
from typer.testing import CliRunner

import rlsearch
from rlsearch import InputError
from rlsearch.cli import app
from rlsearch.study import yamltext
from tests.search.toy import toy

HEAD = "algorithm: tests.search.toy:train\nhost: gym:CartPole-v1\nsteps: 10\n"
BILLIONS = "  a0: &a0 [1,1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"  a{level + 1}: &a{level + 1} [{','.join([f'*a{level}'] * 10)}]\n" for level in range(9)
)
MERGES = "  a0: &a0 {x: 1}\n" + "".join(f"  a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40))
CHAIN = "  a0: &a0 [1]\n" + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (f"\n{BILLIONS}", "line 9: aliases may stand for at most 100,000 values"),
        (f"\n{MERGES}", "aliases may stand for at most 100,000 values"),
        (f"\n{CHAIN}", "nested at most 50 deep"),
        (" &p\n  a: *p", "line 5: *p stands inside itself"),
        (f" {{a: {'9' * 5000}}}", "a whole number has at most 100 digits"),
        (f" {{a: 0x{'f' * 5000}}}", "a whole number has at most 100 digits"),
        (f" {{a: {'[' * 80}{']' * 80}}}", "nested at most 50 deep"),
    ],
    ids=["aliases", "merges", "chain", "cycle", "digits", "hexadecimal", "depth"],
)
def test_yaml(tmp_path, params, message):
    (tmp_path / "mine.yaml").write_text(f"{HEAD}params:{params}\n")
    result = CliRunner().invoke(app, ["search", str(tmp_path / "mine.yaml"), "--dry-run"])
    assert result.exit_code == 2
    assert message in result.stderr


def test_ordinary_aliases_work():
    text = "a: &shared {x: [1, 2]}\nb: {<<: *shared, y: *shared}"
    assert yamltext.parse(text)["b"] == {"x": [1, 2], "y": {"x": [1, 2]}}


def test_a_mapping_that_overrides_a_merged_key_can_be_merged_from_higher_up():
    text = "a: &a {x: 1}\nb: {c: &c {<<: *a, x: 2}}\nd: {<<: *c}"
    assert yamltext.parse(text) == {"a": {"x": 1}, "b": {"c": {"x": 2}}, "d": {"x": 2}}


@pytest.mark.parametrize(
    ("value", "message"), [("!!float 1e6x", "'1e6x' is no float"), ("0x_", "is no int"), ("!!bool x", "is no bool")]
)
def test_a_value_that_doesnt_fit_its_tag_is_refused(value, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        yamltext.parse(f"a: 1\nb: [{value}]")


def test_python():
    cycle = {}
    cycle["a"] = cycle
    wide = [1] * 10
    for _ in range(9):
        wide = [wide] * 10
    for value, message in ((cycle, "can't hold themselves"), (10**5000, "100 digits"), (wide, "5,000,000 values")):
        with pytest.raises(InputError, match=message):
            rlsearch.search(toy(params={"a": value}), dry_run=True)


def test_the_settings_beside_a_log(tmp_path):
    (settings := tmp_path / "run" / "CartPole-v1").mkdir(parents=True)
    (settings / "config.yml").write_text("{}")
    (settings / "args.yml").write_text(f"params:\n{BILLIONS}")
    (tmp_path / "run" / "monitor.csv").write_text('#{"t_start": 0}\nr,l,t\n1,10,0.1\n2,10,0.2\n')
    with pytest.raises(InputError, match="aliases may stand for at most"):
        rlsearch.import_results(tmp_path, tmp_path / "study")
