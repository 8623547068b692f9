import math

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.transform import Rotation

from rlsearch_hosts.draws import new_stream
from rlsearch_hosts.ur5 import task
from rlsearch_hosts.ur5.kinematics import HOME, forward, heading, planar, ramp

REST = np.zeros(2)


def flange_by_frames(angles):
    """Universal Robots' published table, as a product of homogeneous transforms."""
    d = [0.089159, 0, 0, 0.10915, 0.09465, 0.0823]
    a = [0, -0.425, -0.39225, 0, 0, 0]
    alpha = np.radians([90, 0, 0, 90, -90, 0])
    pose = np.diag([-1.0, -1, 1, 1])
    for i, q in enumerate(angles):
        link = np.eye(4)
        link[:3, :3] = Rotation.from_euler("ZX", [q, alpha[i]]).as_matrix()
        link[:3, 3] = a[i] * np.cos(q), a[i] * np.sin(q), d[i]
        pose = pose @ link
    return pose[:3, 3]


def test_flange_at_known_poses():
    assert forward(HOME.copy()) == pytest.approx((-0.10405, 0.01940, 0.76998), abs=6e-6)
    assert forward(np.zeros(6)) == pytest.approx((0.425 + 0.39225, 0.10915 + 0.0823, 0.089159 - 0.09465))


def test_flange_at_any_pose():
    for angles in np.random.default_rng(0).uniform(-math.pi, math.pi, (30, 6)):
        assert forward(angles) == pytest.approx(flange_by_frames(angles), abs=1e-12)
        in_plane = np.r_[HOME[0], angles[1:3], HOME[3:]]
        assert planar(*angles[1:3]) == pytest.approx(flange_by_frames(in_plane), abs=1e-12)


def test_heading_moves_the_flange_that_way():
    for shoulder, elbow, dy, dz in np.random.default_rng(1).uniform(-3, 3, (30, 4)):
        u, v = heading(shoulder, elbow, dy, dz)
        moved = np.subtract(planar(shoulder + 1e-8 * u, elbow + 1e-8 * v), planar(shoulder, elbow))[1:]
        assert math.hypot(u, v) == pytest.approx(1)
        assert moved / np.linalg.norm(moved) == pytest.approx(np.array([dy, dz]) / math.hypot(dy, dz), abs=1e-4)


def test_joints_ramp_and_arrive_together():
    angles, speeds, goal = np.zeros(2), np.zeros(2), np.array([0.28, -0.14])
    ramp(angles, speeds, goal, 1.4, 0.1)
    assert speeds == pytest.approx([0.14, -0.07])
    assert angles == pytest.approx([0.007, -0.0035])
    ramp(angles, speeds, goal, 1.4, 0.2)  # 0.1 s more of the ramp, then 0.1 s at speed
    assert speeds == pytest.approx(goal)
    assert angles == pytest.approx([0.056, -0.028])


def test_reward_counts_distance_in_y_and_z():
    assert task.reward((0.0, 0.1, 0.7), (0.1, 0.1, 0.7)) == 5
    assert task.reward((0.0, 0.16, 0.78), (0.0, 0.1, 0.7)) == pytest.approx(5 * (-0.1 + 1 / math.e))


def test_observation():
    out = np.empty(8, np.float32)
    angles, speeds, action = np.array([[-2.0, 1.0], [0.15, -0.3], [7.0, -0.5]])
    task.observe(angles, speeds, (0.0, 0.1, 0.7), (0.0, 0.3, 0.6), action, out)
    assert out == pytest.approx([-2, 1, 0.5, -1, -0.2, 0.1, 1, -0.5])


def command(angles, action, speeds=REST):
    return task.command(np.array(angles), speeds, planar(*angles), np.array(action))


def test_an_action_is_clipped_and_scaled():
    assert command((-2.4, 1.5), (0.5, -9.0)) == pytest.approx((0.15, -0.3, 1.4))


@pytest.mark.parametrize(("angles", "axis", "way"), [((-2.4, 0.6), 1, 1), ((-1.3, 1.0), 1, -1), ((-2.4, 2.6), 2, 1)])
def test_outside_the_box_the_arm_heads_back(angles, axis, way):
    assert not task.in_box(planar(*angles), 0.0)
    u, v, acceleration = command(angles, (1.0, 1.0))
    assert math.hypot(u, v) == pytest.approx(0.1)
    assert acceleration == 2
    assert way * (planar(angles[0] + u / 100, angles[1] + v / 100)[axis] - planar(*angles)[axis]) > 0
    assert command(angles, (1.0, 1.0), speeds=np.array([0.0, -3.0]))[2] == 5


@pytest.mark.parametrize(
    ("degrees", "action", "speeds"),
    [
        ((-181, 0), (-1, 0.5), (0.3, 0.15)),
        ((-59, 0), (0, 0), (-0.1, 0)),
        ((-90, -121), (1, -0.5), (0.3, 0.3)),
        ((-90, 131), (0.5, 1), (0.15, -0.3)),
    ],
)
def test_a_joint_past_its_limit_is_driven_back(degrees, action, speeds):
    flange_in_box = planar(-2.4, 1.5)
    assert task.command(np.radians(degrees), REST, flange_in_box, np.array(action, float)) == pytest.approx(
        (*speeds, 1.4)
    )


def test_targets_come_from_uniform_angles_inside_the_box():
    generator, action = np.random.default_rng(2), np.empty(2)
    stream = new_stream(generator)
    ours = np.array([task.draw_episode(stream, action) for _ in range(3000)])
    low, high = np.array([-0.2, -0.3, 0.5]) + 0.001, np.array([0.2, 0.4, 1.0]) - 0.001
    flanges = np.array([planar(*q) for q in np.radians(generator.uniform([-180, -120], [-60, 130], (10_000, 2)))])
    theirs = flanges[((low <= flanges) & (flanges <= high)).all(axis=1)]
    assert ((low <= ours) & (ours <= high)).all()
    assert stats.ks_2samp(ours, theirs).pvalue.min() > 1e-3


def test_a_box_out_of_reach_is_an_error():
    with pytest.raises(ValueError, match="cannot reach"):
        task.draw_episode(new_stream(np.random.default_rng(0)), np.empty(2), ((5.0, 5.0, 5.0), (6.0, 6.0, 6.0)))
