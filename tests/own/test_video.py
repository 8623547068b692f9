"""`platform evaluate --video`."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import rlsearch
from rlsearch_hosts.ur5 import drawing
from rlsearch_hosts.ur5.simulator import UR5Reacher2D

pytestmark = pytest.mark.usefixtures("without_ray")
TINY = "algorithm: ppo\nparams: {hidden_layers: 1, hidden_size: 8, batch_size: 200}\nsteps: 400\nseeds: 2\n"


@pytest.fixture
def study(platform, write):
    def study(host):
        write("s.yaml", f"{TINY}host: {host}")
        rlsearch.search("s.yaml", "st", report=False, quiet=True)

    return study


def centre(frame, colour):
    """In metres, as (y, z), of what has that colour."""
    rows, columns = np.nonzero(np.abs(np.asarray(frame, int) - colour).sum(axis=2) < 40)
    return np.array([-0.8 + (columns.mean() + 0.5) / 300, 1.15 - (rows.mean() + 0.5) / 300])


def miss(frame):
    return np.linalg.norm(centre(frame, (0, 114, 178)) - centre(frame, (213, 94, 0)))


def test_the_simulator_draws_its_flange_and_target_where_they_are():
    env = UR5Reacher2D(render_mode="rgb_array")
    _, info = env.reset(seed=3)
    assert env.render().shape == (drawing.HEIGHT, drawing.WIDTH, 3)
    assert centre(env.render(), (0, 114, 178)) == pytest.approx(info["flange"][1:], abs=0.005)
    assert centre(env.render(), (213, 94, 0)) == pytest.approx(info["target"][1:], abs=0.005)


def test_a_gif_shows_the_episode_that_was_scored_in_real_time(study, platform):
    study("ur5-sim")
    table = rlsearch.evaluate("st", episodes=1, seed=1, video="arm.gif")
    frames = [(each.convert("RGB"), each.info["duration"]) for each in ImageSequence.Iterator(Image.open("arm.gif"))]
    assert sum(duration for _, duration in frames) == 101 * 40
    assert miss(frames[-1][0]) == pytest.approx(table["distance"][0], abs=0.01)

    assert "The video: arm.gif, 4 s of" in platform("evaluate", "st", "--episodes", 1, "--video", "arm.gif").stdout
    Path("mine.gif").write_bytes(b"mine")
    assert "not a file that rlsearch wrote" in platform("evaluate", "st", "--video", "mine.gif").stderr
    assert "should end in one of .gif, .mp4" in platform("evaluate", "st", "--video", "arm.avi").stderr


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_an_mp4_of_a_gymnasium_task(study, platform):
    study("gym:Pendulum-v1\nhost_params: {max_episode_steps: 20}")
    for _ in range(2):  # The second replaces the first, which is ours.
        assert platform("evaluate", "st", "--episodes", 2, "--video", "swing.mp4").exit_code == 0
    (facts,) = json.loads(
        subprocess.check_output(["ffprobe", "-v", "error", "-show_streams", "-of", "json", "swing.mp4"])
    )["streams"]
    assert [facts[name] for name in ("width", "height", "r_frame_rate", "nb_frames")] == [500, 500, "30/1", "42"]
    pixels = subprocess.check_output(
        ["ffmpeg", "-v", "error", "-i", "swing.mp4", "-f", "rawvideo", "-pix_fmt", "gray", "-"]
    )
    frames = np.frombuffer(pixels, np.uint8).reshape(42, -1).astype(int)
    assert np.abs(frames[0] - frames[10]).max() > 100


def test_a_host_that_cant_render_is_refused(study, platform, write):
    write(
        "blind.py",
        """
        from gymnasium.envs.classic_control import CartPoleEnv

        class Blind(CartPoleEnv):
            metadata = {}
        """,
    )
    study("blind:Blind")
    result = platform("evaluate", "st", "--video", "no.gif")
    assert (result.exit_code, Path("no.gif").exists()) == (2, False)
    assert "--video: blind:Blind: can't be filmed" in result.stderr
