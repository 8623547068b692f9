import zipfile

import numpy as np
import pytest

from rlsearch_hosts.gridworld import LopesGridWorld
from rlsearch_hosts.gridworld.generation import generate
from rlsearch_hosts.gridworld.world_file import read_world

EVEN = np.full((3, 2, 3), 1 / 3)


def saved(folder, name="world.npz", **arrays):
    arrays = {"transitions": EVEN, "rewards": [0, 0, 1], **arrays}
    np.savez(folder / name, **{key: value for key, value in arrays.items() if value is not None})
    return folder / name


def with_row(row):
    transitions = EVEN.copy()
    transitions[2, 1] = row
    return transitions


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"transitions": with_row([0.5, 0.4, 0])}, r"state 2, action 1\) sums to 0.9;"),
        ({"transitions": with_row([1.5, -0.5, 0])}, r"transitions\[2, 1, 1\] is -0.5.*negative"),
        ({"transitions": with_row([1, np.nan, 0])}, r"transitions\[2, 1, 1\] is NaN"),
        ({"transitions": EVEN.transpose(1, 0, 2)}, r"\(states, actions, states\), not \(2, 3, 3\)"),
        ({"transitions": np.zeros((3, 0, 3))}, "shape"),
        ({"transitions": EVEN.astype(object)}, "'transitions' holds pickled objects"),
        ({"transitions": None}, "no array 'transitions'"),
        ({"rewards": [0, np.inf, 0]}, r"rewards\[1\] is infinite"),
        ({"rewards": [0, 1]}, r"'rewards' must have the shape \(3,\)"),
        ({"rewards": ["a", "b", "c"]}, "real numbers"),
        ({"rewards": [0, 0, 1e300]}, "within"),
        ({"start_state": 3}, "names state 3, but the states are 0 to 2"),
        ({"start_state": 0.5}, "names state 0.5"),
        ({"start_state": [0, 1]}, "one state"),
        ({"uncertain_states": [-1]}, "names state -1"),
        ({"start": 1}, "Did you mean 'start_state'"),
        ({"small_changes": np.ones((2, 2, 2, 2)) / 2}, "'small_changes' must be a stack"),
        ({"strong_changes": [EVEN, with_row([0, 0, 0])]}, r"strong_changes\[1, 2, 1\].*sums to 0"),
    ],
)
def test_a_bad_world_is_refused_with_the_cause(tmp_path, arrays, cause):
    with pytest.raises(ValueError, match=rf"world file .*world\.npz: .*{cause}"):
        read_world(saved(tmp_path, **arrays))


def test_what_is_not_a_world_file_is_refused(tmp_path):
    (tmp_path / "cut.npz").write_bytes(saved(tmp_path).read_bytes()[:300])
    np.save(tmp_path / "one.npy", EVEN)
    for name, cause in {"cut.npz": "damaged", "one.npy": "isn't an .npz", "no.npz": "No such", ".": "read"}.items():
        with pytest.raises(ValueError, match=cause):
            read_world(tmp_path / name)


def test_a_huge_array_is_refused_from_its_header(tmp_path):
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive, archive.open("transitions.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**5, 9, 10**5)})
    with pytest.raises(ValueError, match="the limit is"):
        read_world(tmp_path / "huge.npz")


def test_every_file_of_a_list_is_checked_by_the_first_run(tmp_path):
    good, bad = saved(tmp_path, small_changes=EVEN), saved(tmp_path, "bad.npz", rewards=[1])
    with pytest.raises(ValueError, match=r"bad\.npz"):
        LopesGridWorld(world=[good, 0, bad])
    with pytest.raises(ValueError, match="no array 'strong_changes'"):
        LopesGridWorld(world=[0, good], change="strong")


def test_other_ways_to_save_a_world_give_the_same_one(tmp_path):
    arrays = {"Transitions": np.asfortranarray(EVEN, ">f4"), "REWARDS": np.array([False, False, True])}
    np.savez_compressed(tmp_path / "w.npz", **arrays, start_state=[2.0], uncertain_states=[False, True, True])
    world = read_world(tmp_path / "w.npz")
    assert world.transitions == pytest.approx(EVEN, abs=1e-15)
    assert world.expected_rewards == pytest.approx(np.full((3, 2), 1 / 3))
    assert (world.start_state, world.uncertain_states) == (2, (1, 2))


def test_rewards_may_be_by_pair_or_by_move(tmp_path):
    by_move = np.arange(18.0).reshape(3, 2, 3)
    for rewards in (by_move, by_move.mean(axis=-1)):
        assert read_world(saved(tmp_path, rewards=rewards)).expected_rewards == pytest.approx(by_move.mean(axis=-1))


def test_only_a_grid_has_uncertain_states_unless_they_are_named(tmp_path):
    grid = {"transitions": generate(0, -1.0).transitions, "rewards": np.zeros(25)}
    assert read_world(saved(tmp_path, **grid)).uncertain_states == (1, 3, 11, 13)
    assert read_world(saved(tmp_path, **grid, uncertain_states=[])).uncertain_states == ()
    assert read_world(saved(tmp_path, **grid | {"transitions": np.full((25, 5, 25), 0.04)})).uncertain_states == ()


def test_an_edited_file_is_read_again(tmp_path):
    assert LopesGridWorld(world=saved(tmp_path)).reset()[0] == 0
    assert LopesGridWorld(world=saved(tmp_path, start_state=1)).reset()[0] == 1
