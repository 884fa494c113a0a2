"""All that is known of the object itself: its shape, given or scanned, and its colours."""

from __future__ import annotations

import numpy as np

from pushlab.errors import PushlabError
from pushlab.perception.shape.evidence import Evidence
from pushlab.perception.shape.field import READ, Field, grid_round
from pushlab.perception.shape.key_frame import Album
from pushlab.perception.shape.mesh_field import signed_distances_m
from pushlab.perception.shape.paint import Paint
from pushlab.perception.shape.parting import find_things
from pushlab.perception.shape.resting import broad_faces
from pushlab.perception.shape.scan import Scan
from pushlab.perception.shape.things import Thing
from pushlab.perception.shape.view import View
from pushlab.shapes.mesh import Mesh

VOXELS = 90  # along a given shape's longest side; coarser rounds its edges, and finer is slower
MARGIN_M = 0.03  # how far its field reaches past the surface
UPRIGHT_COSINE = 0.999  # it stands as it first did
UNCOVERED_GAIN = 1.15  # in the number of its readings; turning a little changes that less
PAINT_PERIOD, PAINT_PIXELS, PAINT_REACH_M = 10, 8000, 0.005  # frames between looks at the colours


class Model:
    """The body's frame is the shape's, moved to `center` so that turns are about its middle."""

    def __init__(
        self, field: Field, faces: np.ndarray, center: np.ndarray, scan: Scan | None = None
    ) -> None:
        self.field, self.faces, self.scan = field, faces, scan
        self.paint = Paint(field.reach_m)
        self.body_from_shape = np.eye(4)
        self.body_from_shape[:3, 3] = -center
        self.album: Album = ()
        self._frames = 0

    @staticmethod
    def given(mesh: Mesh) -> Model:
        low, high = mesh.vertices.min(0), mesh.vertices.max(0)
        center, half_m = (low + high) / 2, (high - low) / 2
        vertices = mesh.vertices - center
        voxel_m = float(2 * (half_m.max() + MARGIN_M / 2) / VOXELS)
        grid, counts = grid_round(-half_m - MARGIN_M, half_m + MARGIN_M, voxel_m)
        distances_m = signed_distances_m(vertices[mesh.triangles], grid, counts)
        field = Field.of(grid, distances_m, np.full(counts, READ, np.uint8))
        if field is None:
            raise PushlabError("the shape encloses nothing; give a closed mesh, in metres")
        return Model(field, broad_faces(vertices), center)

    @staticmethod
    def scanned(view: View, thing: Thing) -> Model | None:
        return Model._of_scan(*Scan.begin(view, thing, thing.camera_from_thing), np.zeros(3))

    @staticmethod
    def resumed(earlier: Mesh) -> Model | None:
        center = (earlier.vertices.min(0) + earlier.vertices.max(0)) / 2
        return Model._of_scan(*Scan.resume((earlier.vertices - center)[earlier.triangles]), center)

    @staticmethod
    def _of_scan(scan: Scan, field: Field | None, center: np.ndarray) -> Model | None:
        """The one face on which a scan is known to rest is that on which it first did."""
        faces = np.array([[0.0, 0.0, 1.0, -scan.floor_m]])
        return Model(field, faces, center, scan) if field else None

    def weights(self, pose: np.ndarray, points: np.ndarray) -> np.ndarray | float:
        """How far a fit may trust the surface that each reading is nearest to."""
        return self.scan.weights(self.field, pose, points) if self.scan else 1.0

    def forget_colors(self) -> None:
        self.paint, self.album = Paint(self.field.reach_m), ()

    def rescan(self, view: View, pose: np.ndarray) -> None:
        """If a hand covered it at first and more shows now, begin again in the same frame."""
        stands = pose[:3, 2] @ view.table.plane[:3] > UPRIGHT_COSINE
        if not (self.scan and self.scan.covered_readings and stands):
            return
        for thing in find_things(view):
            if np.linalg.norm(thing.points - pose[:3, 3], axis=1).min() > self.field.reach_m / 2:
                continue
            if not self.scan.could_be(thing, pose):  # a hand has joined it
                continue
            if len(thing.points) > UNCOVERED_GAIN * self.scan.covered_readings:
                scan, field = Scan.begin(view, thing, pose)
                if field:
                    self.scan, self.field = scan, field
            elif not thing.is_covered(view):
                self.scan.covered_readings = 0
            return

    def learn(self, view: View, pose: np.ndarray, evidence: Evidence, album: Album) -> None:
        """From a frame whose pose is beyond doubt."""
        if self._frames % PAINT_PERIOD == 0:
            self.paint.add(view, pose, view.readings(self.field, pose, PAINT_REACH_M, PAINT_PIXELS))
        self._frames, self.album = self._frames + 1, album
        if self.scan:
            self.field = (
                self.scan.update(view, pose, self.field, evidence.seen_through) or self.field
            )
