"""A picture of the simulated arm, in the plane in which its flange moves."""

import numpy as np
from PIL import Image, ImageDraw

from rlsearch_hosts.ur5.kinematics import Point, joints_in_plane

WIDTH, HEIGHT = 480, 384
_LEFT, _TOP, _PIXELS_PER_METRE = -0.8, 1.15, 300
_FINER = 2  # It is drawn larger and reduced, which smooths the edges.


def draw_arm(angles: np.ndarray, target: np.ndarray, box: tuple[Point, Point], caption: str) -> np.ndarray:
    """As RGB, shaped (HEIGHT, WIDTH, 3). `angles` are the shoulder's and the elbow's."""
    image = Image.new("RGB", (WIDTH * _FINER, HEIGHT * _FINER), "white")
    pen, scale = ImageDraw.Draw(image), _PIXELS_PER_METRE * _FINER

    def at(y: float, z: float) -> tuple[float, float]:
        return (y - _LEFT) * scale, (_TOP - z) * scale

    joints = [at(y, z) for y, z in joints_in_plane(*angles)]
    pen.rectangle([at(box[0][1], box[1][2]), at(box[1][1], box[0][2])], outline="#b0b0b0", width=_FINER)
    pen.line([at(-0.2, 0), at(0.2, 0)], "#505050", 3 * _FINER)
    pen.line([at(0, 0), *joints], "#8fa3b3", round(0.04 * scale))
    for joint in joints[:-1]:
        pen.circle(joint, 0.035 * scale, "#4d6b82")
    pen.circle(joints[-1], 0.022 * scale, "#0072b2")
    pen.circle(at(*target[1:]), 0.032 * scale, outline="#d55e00", width=3 * _FINER)
    pen.text((10 * _FINER, 8 * _FINER), caption, "#303030", font_size=14 * _FINER)
    return np.asarray(image.reduce(_FINER))
