"""The scene as a MuJoCo model, with generated textures."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from pushlab.colors import HUES
from pushlab.data import Camera
from pushlab.errors import PushlabError
from pushlab.simulation import solid
from pushlab.simulation.engine import load_mujoco
from pushlab.simulation.obstacles import draw_obstacles
from pushlab.simulation.scene import Scene
from pushlab.simulation.solid import text

STEP_S = 1 / 600
ARM_MASS_KG = 1000.0  # so heavy that the box cannot deflect the stroke
HAND_ALONG_STICK_M = 0.11
STILL_GROUP, MOVING_GROUP = 0, 1  # obstacles count as still, and are drawn anew when hit

_SKIN = 'rgba="0.85 0.66 0.56 1"'
_STEEL = 'rgba="0.6 0.62 0.66 1"'
_SIX_FACES = 'type="cube" gridsize="1 6" gridlayout="RLUDFB"'
_ROD_ABOVE_BOX_M = 0.12
_FACE_PX = 128


def build_model(scene: Scene, camera: Camera) -> Any:
    rng = np.random.default_rng(scene.scene_seed)
    textures = {"box.png": _packaging(rng, scene.marker_hue), "table.png": _wood(rng)}
    if not scene.textured:
        textures["box.png"][:] = _bgr(_other_hue(rng, scene.marker_hue), *rng.integers(90, 220, 2))
    assets = {name: cv2.imencode(".png", bgr)[1].tobytes() for name, bgr in textures.items()}
    return load_mujoco().MjModel.from_xml_string(_xml(scene, camera, rng), assets)


def _xml(scene: Scene, camera: Camera, rng: np.random.Generator) -> str:
    middle, (meshes, body, pairs) = scene.middle(), _object(scene)
    return f"""
<mujoco>
  <option timestep="{STEP_S}" cone="elliptic" integrator="implicitfast"/>
  <visual>
    <global offwidth="{camera.width}" offheight="{camera.height}"/>
    <quality offsamples="0" shadowsize="0" numslices="20" numstacks="12" numquads="1"/>
    <headlight ambient="0.4 0.4 0.4" diffuse="0 0 0" specular="0 0 0"/>
  </visual>
  <default>
    <geom contype="0" conaffinity="0" group="{MOVING_GROUP}"/>
    <default class="still"><geom group="{STILL_GROUP}"/></default>
  </default>
  <asset>
    <texture name="box" file="box.png" {_SIX_FACES if scene.is_box else 'type="2d"'}/>
    <texture name="table" type="2d" file="table.png"/>
    <material name="box" texture="box" specular="0.05"/>
    <material name="table" texture="table" specular="0"/>
    <material name="marker" rgba="{_rgba(scene.marker_hue, 215, 225)}" specular="0.5"/>
    {meshes}
  </asset>
  <worldbody>
    <light directional="true" castshadow="false" dir="0.35 0.45 -0.82"
           diffuse="0.65 0.65 0.62" specular="0.5 0.5 0.5"/>
    <geom class="still" name="table" type="plane" size="0.8 0.55 2" pos="{text(middle)}"
          material="table"/>
    <geom class="still" type="plane" size="6 6 12" pos="0 0 -0.72" rgba="0.35 0.35 0.38 1"/>
    {"".join(_clutter(scene, rng) for _ in range(scene.clutter))}
    <body>
      <freejoint/>
      {body}
    </body>
    <body gravcomp="1">
      <joint type="slide" axis="1 0 0"/>
      <joint type="slide" axis="0 1 0"/>
      <joint type="slide" axis="0 0 1"/>
      <geom name="marker" {_rod(scene) if scene.arm else _ball(scene)} mass="{ARM_MASS_KG}"/>
    </body>
    <body mocap="true">{_wrist(scene) if scene.arm else _stick(scene)}</body>
    {_obstacles(scene)}
  </worldbody>
  <contact>{pairs}</contact>
</mujoco>"""


def _object(scene: Scene) -> tuple[str, str, str]:
    """Its meshes, what is in its body, and its contacts."""
    if scene.is_box:
        size, mass_kg = text(np.array(scene.size_m) / 2), scene.box_mass_kg
        body = f'<geom name="box" type="box" size="{size}" mass="{mass_kg}" material="box"/>'
        meshes, supports, touched, pieces = "", ["box"], ["box"], ["box"]
    else:
        meshes, touched = solid.assets_xml(scene.shape.mesh, scene.stance), solid.PADS
        body, supports = solid.body_xml(scene.stance)
        wedges, geoms, pieces = solid.pieces_xml(scene.stance) if scene.obstacles else ("", "", [])
        meshes, body = meshes + wedges, body + geoms
    pairs = [_pair("table", each, scene.table_friction) for each in supports]
    pairs += [_pair("marker", each, scene.marker_friction) for each in touched]
    for name, *_ in draw_obstacles(scene):
        pairs += [_pair("table", name, scene.table_friction)]
        pairs += [_pair(each, name, scene.marker_friction) for each in ("marker", *pieces)]
    return meshes, _inertial(scene) + body, "".join(pairs)


def _inertial(scene: Scene) -> str:
    """MuJoCo works out an even box's itself."""
    if not any(scene.mass_offset):
        if scene.is_box:
            return ""
    elif not solid.can_stand(scene.stance, scene.mass_center):
        raise PushlabError(
            f"a {scene.shape} falls over with simulation.mass_offset {text(scene.mass_offset)}; "
            "keep its centre of mass above its base"
        )
    return solid.inertial_xml(scene.shape.mesh, scene.box_mass_kg, scene.mass_center)


def _obstacles(scene: Scene) -> str:
    rng = np.random.default_rng([scene.scene_seed, 6])
    return "".join(
        each.xml(STILL_GROUP, _rgba(_other_hue(rng, scene.marker_hue), *rng.integers(60, 230, 2)))
        for each in draw_obstacles(scene)
    )


def _pair(one: str, other: str, friction: float) -> str:
    stiffness = 'solref="0.005 1" solimp="0.95 0.99 0.001"'
    return f'<pair geom1="{one}" geom2="{other}" friction="{text([friction] * 2)}" {stiffness}/>'


def _ball(scene: Scene) -> str:
    return f'size="{scene.marker_radius_m}" material="marker"'


def _rod(scene: Scene) -> str:
    """The marker is the centre of its rounded lower end."""
    ends = f'fromto="0 0 0 0 0 {rod_length_m(scene)}"'
    return f'type="capsule" size="{scene.marker_radius_m}" {ends} {_STEEL}'


def rod_length_m(scene: Scene) -> float:
    return scene.size_m[2] + _ROD_ABOVE_BOX_M


def _wrist(scene: Scene) -> str:
    low_m = rod_length_m(scene)
    return f'<geom type="cylinder" size="0.035" fromto="0 0 {low_m} 0 0 {low_m + 0.25}" {_STEEL}/>'


def _stick(scene: Scene) -> str:
    return f"""<geom type="cylinder" size="{min(0.003, scene.marker_radius_m / 3)}"
            fromto="0 0 0 0 0 {HAND_ALONG_STICK_M}" rgba="0.2 0.2 0.2 1"/>
            {_hand(scene.hand_scale)}"""


def _hand(scale: float) -> str:
    """A fist round the stick, two fingers along it, and a wrist."""
    if not scale:
        return ""
    fingers = "".join(
        f'<geom type="capsule" size="{0.008 * scale}" {_SKIN} '
        f'fromto="{text(scale * np.array([0.018 * side, 0, -0.02, 0.009 * side, 0, -0.05]))}"/>'
        for side in (-1, 1)
    )
    return f"""<body pos="0 0 {HAND_ALONG_STICK_M + 0.06 * (scale - 1)}">{fingers}
      <geom type="ellipsoid" size="{text(scale * np.array([0.034, 0.028, 0.042]))}" {_SKIN}/>
      <geom type="capsule" size="{0.022 * scale}" {_SKIN}
            fromto="0 0 0.03 0 0 {0.14 * scale + 0.03}"/>
    </body>"""


def _clutter(scene: Scene, rng: np.random.Generator) -> str:
    """Something beside or behind the work area. Nothing collides with it."""
    bearing = rng.uniform(-0.2, np.pi + 0.2)
    reach_m = 0.24 + max(scene.size_m) / 2 + rng.uniform(0, 0.12)
    half_m = rng.uniform(0.02, 0.055, 3)
    kind = rng.choice(["box", "cylinder", "ellipsoid"])
    height_m = half_m[1 if kind == "cylinder" else 2]
    place = scene.middle() + (reach_m * np.cos(bearing), reach_m * np.sin(bearing), height_m)
    color = _rgba(_other_hue(rng, scene.marker_hue), *rng.integers(60, 230, 2))
    return (
        f'<geom class="still" type="{kind}" size="{text(half_m)}" pos="{text(place)}" '
        f'euler="0 0 {rng.uniform(0, 180)}" rgba="{color}"/>'
    )


def _packaging(rng: np.random.Generator, marker_hue: int) -> np.ndarray:
    """Six printed faces side by side."""

    def ink() -> list[int]:
        return _bgr(_other_hue(rng, marker_hue), rng.integers(30, 230), rng.integers(70, 256))

    sheet = np.full((_FACE_PX, 6 * _FACE_PX, 3), ink(), np.uint8)
    for _ in range(30):
        u, v, width, height = rng.integers((0, 0, 8, 8), (6 * _FACE_PX, _FACE_PX, 70, 45)).tolist()
        cv2.rectangle(sheet, (u, v), (u + width, v + height), ink(), -1)
        cv2.circle(sheet, (6 * _FACE_PX - u, v), height // 3, ink(), -1, cv2.LINE_AA)
    for face in range(6):
        corner = (face * _FACE_PX + 12, int(rng.integers(35, _FACE_PX - 10)))
        cv2.putText(sheet, f"PUSH {face}", corner, cv2.FONT_HERSHEY_DUPLEX, 0.8, ink(), 2)
    return sheet


def _wood(rng: np.random.Generator) -> np.ndarray:
    grain = cv2.resize(rng.normal(1, 0.04, (160, 12)), (512, 512), interpolation=cv2.INTER_CUBIC)
    tint = _bgr(rng.integers(12, 22), rng.integers(30, 80), rng.integers(150, 210))
    return np.clip(grain[..., None] * tint, 0, 255).astype(np.uint8)


def _other_hue(rng: np.random.Generator, marker_hue: int) -> int:
    """A user picks a marker whose colour the box does not have."""
    return (marker_hue + int(rng.integers(30, HUES - 30))) % HUES


def _bgr(*hsv: Any) -> list[int]:
    return cv2.cvtColor(np.array([[hsv]], np.uint8), cv2.COLOR_HSV2BGR)[0, 0].tolist()


def _rgba(*hsv: Any) -> str:
    return text([*(channel / 255 for channel in reversed(_bgr(*hsv))), 1])
