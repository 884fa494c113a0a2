"""small_gicp and Open3D as box trackers. tracking.py runs this in an environment of their own.

That script gives the method. This one reads a clip's folder from each line of standard input, and
writes <peer>.npz into it.
"""

import itertools
import sys
import time
from pathlib import Path

import numpy as np
import open3d
import small_gicp

MARGIN_M, SPACING_M, GATE_M, TABLE_M, ITERATIONS = 0.015, 0.003, 0.01, 0.005, 10
VELOCITY_KEPT = 0.8
SIGNS = np.array(list(itertools.product((-1, 1), repeat=3)))


def six_faces(size_m):
    counts = np.rint(size_m / SPACING_M).astype(int)
    ticks = [((np.arange(n) + 0.5) / n - 0.5) * side for n, side in zip(counts, size_m)]
    points, normals = [], []
    for axis, sign in itertools.product(range(3), (-1, 1)):
        spans = [[sign * size_m[k] / 2] if k == axis else ticks[k] for k in range(3)]
        points.append(np.array(list(itertools.product(*spans))))
        normals.append(np.tile(sign * np.eye(3)[axis], (len(points[-1]), 1)))
    return np.concatenate(points), np.concatenate(normals)


def points_near(depth_m, lens, pose, size_m, plane):
    """The readings near the box, in its last frame. Only its window of the image is touched."""
    reach_m = size_m / 2 + MARGIN_M
    corners = SIGNS * reach_m @ pose[:3, :3].T + pose[:3, 3]
    pixels = (corners[:, :2] / corners[:, 2:] * lens[:2] + lens[2:]).clip(0, depth_m.shape[::-1])
    (left, top), (right, bottom) = pixels.min(0).astype(int), pixels.max(0).astype(int)
    z = depth_m[top:bottom:2, left:right:2]
    x = z * ((np.arange(left, right, 2) - lens[2]) / lens[0])
    y = z * ((np.arange(top, bottom, 2) - lens[3]) / lens[1])[:, None]
    points = np.stack([x.ravel(), y.ravel(), z.ravel()])
    in_box = pose[:3, :3].T @ (points - pose[:3, 3:])
    near = (np.abs(in_box) < reach_m[:, None]).all(0) & (plane[:3] @ points + plane[3] > TABLE_M)
    return np.ascontiguousarray(in_box[:, near].T)


def small_gicp_aligner(points, _):
    model = small_gicp.PointCloud(points)
    tree = small_gicp.KdTree(model)
    # Its Python API cannot be given normals. Five neighbours are exact but for the rim.
    small_gicp.estimate_normals(model, tree, num_neighbors=5)

    def align(seen):
        return small_gicp.align(
            model,
            small_gicp.PointCloud(seen),
            tree,
            registration_type="PLANE_ICP",
            max_correspondence_distance=GATE_M,
            max_iterations=ITERATIONS,
        ).T_target_source

    return align


def open3d_aligner(points, normals):
    icp, vectors = open3d.pipelines.registration, open3d.utility.Vector3dVector
    model = open3d.geometry.PointCloud(vectors(points))
    model.normals = vectors(normals)
    method = icp.TransformationEstimationPointToPlane(icp.TukeyLoss(0.005))
    criteria = icp.ICPConvergenceCriteria(max_iteration=ITERATIONS)

    def align(seen):
        cloud = open3d.geometry.PointCloud(vectors(seen))
        return icp.registration_icp(
            cloud, model, GATE_M, np.eye(4), method, criteria
        ).transformation

    return align


def guessed(earlier, last):
    """The last pose, moved on by most of the last step."""
    step = np.eye(4) + VELOCITY_KEPT * (np.linalg.inv(earlier) @ last - np.eye(4))
    left, _, right = np.linalg.svd(step[:3, :3])
    step[:3, :3] = left @ right
    return last @ step


def track(make_aligner, clip):
    align, poses, seconds, known = make_aligner(*six_faces(clip["size_m"])), [], [], 0
    for depth_m, plane, true, cut in zip(
        clip["depth_m"], clip["planes"], clip["poses"], clip["cuts"]
    ):
        known = 0 if cut else known + 1  # poses since the box was put down
        pose = guessed(*poses[-2:]) if known > 1 else poses[-1] if known else true
        start_s = time.process_time()
        seen = points_near(depth_m, clip["lens"], pose, clip["size_m"], plane)
        poses.append(pose @ np.linalg.inv(align(seen)) if len(seen) > 10 else pose)
        seconds.append(time.process_time() - start_s)
    return {"poses": poses, "seconds": seconds}


if __name__ == "__main__":
    for line in sys.stdin:
        folder = Path(line.rstrip("\n"))
        clip = dict(np.load(folder / "clip.npz"))
        for name, make_aligner in (("small_gicp", small_gicp_aligner), ("Open3D", open3d_aligner)):
            np.savez(folder / name, **track(make_aligner, clip))
        print("done", flush=True)
