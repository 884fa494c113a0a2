"""A ray-traced ball over a background: a renderer that shares nothing with the simulator's."""

import cv2
import numpy as np

from pushlab.data import Camera, Frame

GREEN = (40, 200, 50)
SKIN = (140, 170, 220)
RADIUS_M = 0.012
_OVERSAMPLING = 3


def wall(camera=None, distance_m=1.1, slant=0.6, seed=0):
    """A mottled grey plane, as a frame."""
    camera = camera or Camera()
    size = camera.width, camera.height
    mottle = np.random.default_rng(seed).integers(110, 150, (30, 40, 3), np.uint8)
    y = (np.arange(camera.height)[:, None] - camera.cy) / camera.fy
    depth_m = np.tile(distance_m / (1 + slant * y), camera.width).astype(np.float32)
    return Frame(camera, cv2.resize(mottle, size), 0.0, depth_m, 0.0)


def pixel_of(camera, point):
    x, y, z = point
    return round(camera.fx * x / z + camera.cx), round(camera.fy * y / z + camera.cy)


def with_ball(frame, center, radius_m=RADIUS_M, bgr=GREEN, stamp_s=0.0, later=None, delay_s=0.0):
    """Add a lit ball with a highlight. `later` is its centre when the depth is taken."""
    color, depth_m = frame.color_bgr.copy(), frame.depth_m.copy()
    window, z, normal = _trace(frame.camera, np.array(center), radius_m, _OVERSAMPLING)
    light = np.clip(normal @ (-0.5, -0.6, -0.62), 0, 1)[..., None]
    gleam = np.clip(normal @ (-0.28, -0.33, -0.9), 0, 1)[..., None] ** 25
    shaded = np.clip((0.3 + 0.7 * light) * bgr + 255 * gleam, 0, 255)
    fine = color[window].repeat(_OVERSAMPLING, 0).repeat(_OVERSAMPLING, 1).astype(float)
    fine[z > 0] = shaded[z > 0]
    color[window] = cv2.resize(fine, color[window].shape[1::-1], interpolation=cv2.INTER_AREA)
    window, z, _ = _trace(frame.camera, np.array(center if later is None else later), radius_m, 1)
    depth_m[window][z > 0] = z[z > 0]
    return Frame(frame.camera, color, stamp_s, depth_m, stamp_s + delay_s)


def noisy(frame, rng, gain=1.0, holes=0.2):
    color = gain * cv2.GaussianBlur(frame.color_bgr, (0, 0), 0.7)
    color = color + 3 * rng.standard_normal(color.shape, np.float32)
    depth_m = frame.depth_m * (1 + 0.002 * rng.standard_normal(frame.depth_m.shape, np.float32))
    depth_m[rng.random(depth_m.shape, np.float32) < holes] = 0
    color = np.clip(color, 0, 255).astype(np.uint8)
    return Frame(frame.camera, color, frame.color_stamp_s, depth_m, frame.depth_stamp_s)


def _trace(camera, center, radius_m, fineness):
    (u, v), half = pixel_of(camera, center), int(1.6 * camera.fx * radius_m / center[2]) + 2
    top, bottom = max(v - half, 0), min(v + half, camera.height)
    left, right = max(u - half, 0), min(u + half, camera.width)
    columns, rows = np.meshgrid(
        (np.arange(left * fineness, right * fineness) + 0.5) / fineness - 0.5,
        (np.arange(top * fineness, bottom * fineness) + 0.5) / fineness - 0.5,
    )
    x, y = (columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
    rays = np.dstack([x, y, np.ones_like(x)])
    length2, along = (rays**2).sum(-1), rays @ center
    discriminant = along**2 - length2 * (center @ center - radius_m**2)
    z = np.where(discriminant > 0, (along - np.sqrt(np.abs(discriminant))) / length2, 0.0)
    return np.s_[top:bottom, left:right], z, (rays * z[..., None] - center) / radius_m
