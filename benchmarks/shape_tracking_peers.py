"""small_gicp, Open3D and its coloured ICP as trackers of any shape, in an environment of their own.

Each gets the table's plane, and the true first pose. It guesses at a
constant velocity, and registers every second pixel within 15 mm of the guessed bounding box, table
removed, with a 10 mm gate and 10 iterations. Its model is one of:

given     the whole surface sampled at 3 mm; for coloured ICP, painted from the first frame
first     the object's readings in the first frame, picked out by the true shape
growing   those, and the readings near the model whenever the object has turned by 10 degrees

Only growing the model is timed, not the first building of it. Reads one clip's folder per line of
standard input, and writes <peer>,<model>.npz into it.
"""

import itertools
import sys
import time
from pathlib import Path

import numpy as np
import open3d
import small_gicp

MARGIN_M, SPACING_M, GATE_M, TABLE_M, ITERATIONS = 0.015, 0.003, 0.01, 0.005, 10
MASK_M, NEW_VIEW_COSINE, NEIGHBORS = 0.007, np.cos(np.radians(10)), 20
VELOCITY_KEPT, MAX_GAP_S = 0.8, 0.25
ICP, VECTORS = open3d.pipelines.registration, open3d.utility.Vector3dVector


def cloud_of(points, colors=None):
    cloud = open3d.geometry.PointCloud(VECTORS(points))
    if colors is not None:
        cloud.colors = VECTORS(colors)
    return cloud


def readings_near(clip, index, pose, colored):
    """Points in the pose's frame, and their colours. Only its window of the image is touched."""
    depth_m, lens, plane = clip["depth_m"][index], clip["lens"], clip["planes"][index]
    low, high = clip["bounds"] + [[-MARGIN_M], [MARGIN_M]]
    corners = np.array(list(itertools.product(*zip(low, high)))) @ pose[:3, :3].T + pose[:3, 3]
    pixels = (corners[:, :2] / corners[:, 2:] * lens[:2] + lens[2:]).clip(0, depth_m.shape[::-1])
    (left, top), (right, bottom) = pixels.min(0).astype(int), pixels.max(0).astype(int)
    z = depth_m[top:bottom:2, left:right:2]
    x = z * ((np.arange(left, right, 2) - lens[2]) / lens[0])
    y = z * ((np.arange(top, bottom, 2) - lens[3]) / lens[1])[:, None]
    points = np.stack([x.ravel(), y.ravel(), z.ravel()])
    in_body = pose[:3, :3].T @ (points - pose[:3, 3:])
    near = ((in_body > low[:, None]) & (in_body < high[:, None])).all(0)
    near &= plane[:3] @ points + plane[3] > TABLE_M
    colors = clip["color_bgr"][index, top:bottom:2, left:right:2] if colored else None
    return in_body[:, near].T.copy(), colors.reshape(-1, 3)[near] / 255 if colored else None


def small_gicp_aligner(model, is_exact):
    cloud = small_gicp.PointCloud(np.asarray(model.points))
    tree = small_gicp.KdTree(cloud)
    small_gicp.estimate_normals(cloud, tree, num_neighbors=6 if is_exact else NEIGHBORS)

    def align(points, _):
        return small_gicp.align(
            cloud,
            small_gicp.PointCloud(points),
            tree,
            registration_type="PLANE_ICP",
            max_correspondence_distance=GATE_M,
            max_iterations=ITERATIONS,
        ).T_target_source

    return align


def open3d_aligner(model, is_exact, colored=False):
    if not is_exact:
        model.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(NEIGHBORS))
    criteria = ICP.ICPConvergenceCriteria(1e-3, 1e-5, ITERATIONS)
    loss = ICP.TukeyLoss(0.005)
    register, method = ICP.registration_icp, ICP.TransformationEstimationPointToPlane(loss)
    if colored:
        register = ICP.registration_colored_icp
        method = ICP.TransformationEstimationForColoredICP(0.999, ICP.TukeyLoss(0.008))

    def align(points, colors):
        try:
            cloud = cloud_of(points, colors)
            return register(cloud, model, GATE_M, np.eye(4), method, criteria).transformation
        except RuntimeError:  # coloured ICP found no pairs
            return np.eye(4)

    return align


def colored_aligner(model, is_exact):
    return open3d_aligner(model, is_exact, colored=True)


def surface_of(clip):
    mesh = open3d.geometry.TriangleMesh(
        VECTORS(clip["vertices"]), open3d.utility.Vector3iVector(clip["triangles"])
    )
    open3d.utility.random.seed(0)
    count = int(8 * mesh.get_surface_area() / SPACING_M**2)
    dense = mesh.sample_points_uniformly(count, use_triangle_normal=True)
    return dense.farthest_point_down_sample(count // 8)


def readings_on(model, reach_m, points, colors):
    seen = cloud_of(points, colors)
    near = np.asarray(seen.compute_point_cloud_distance(model)) < reach_m
    return seen.select_by_index(np.flatnonzero(near))


def painted(surface, seen):
    tree, colors = open3d.geometry.KDTreeFlann(seen), np.asarray(seen.colors)
    model = open3d.geometry.PointCloud(surface)
    model.colors = VECTORS(colors[[tree.search_knn_vector_3d(p, 1)[1][0] for p in model.points]])
    return model


def guessed(poses, stamps, index):
    """The last pose, moved on by most of the last step."""
    if index < 2 or stamps[index] - stamps[index - 2] > MAX_GAP_S:
        return poses[-1]
    step = np.eye(4) + VELOCITY_KEPT * (np.linalg.inv(poses[-2]) @ poses[-1] - np.eye(4))
    left, _, right = np.linalg.svd(step[:3, :3])
    step[:3, :3] = left @ right
    return poses[-1] @ step


def track(make_aligner, kind, clip, surface):
    colored, viewed, poses, seconds = make_aligner is colored_aligner, clip["poses"][0], [], []
    seen = readings_on(surface, MASK_M, *readings_near(clip, 0, viewed, colored))
    if kind == "given":
        model = painted(surface, seen) if colored else surface
    else:
        model = seen.voxel_down_sample(SPACING_M)
    align = make_aligner(model, kind == "given")
    for index in range(len(clip["stamps"])):
        start_s = time.process_time()
        pose = guessed(poses, clip["stamps"], index) if index else viewed
        points, colors = readings_near(clip, index, pose, colored)
        if len(points) > 10:
            pose = pose @ np.linalg.inv(align(points, colors))
        if kind == "growing" and (np.vdot(viewed[:3, :3], pose[:3, :3]) - 1) / 2 < NEW_VIEW_COSINE:
            seen = readings_on(model, GATE_M, *readings_near(clip, index, pose, colored))
            model = (model + seen).voxel_down_sample(SPACING_M)
            align, viewed = make_aligner(model, False), pose
        poses.append(pose)
        seconds.append(time.process_time() - start_s)
    return {"poses": poses, "seconds": seconds}


ALIGNERS = {
    "small_gicp": small_gicp_aligner,
    "Open3D": open3d_aligner,
    "Open3D coloured": colored_aligner,
}

if __name__ == "__main__":
    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    for line in sys.stdin:
        folder = Path(line.rstrip("\n"))
        clip = dict(np.load(folder / "clip.npz"))
        clip["bounds"] = np.array([clip["vertices"].min(0), clip["vertices"].max(0)])
        surface = surface_of(clip)
        for name, kind in itertools.product(ALIGNERS, ("given", "first", "growing")):
            np.savez(folder / f"{name},{kind}", **track(ALIGNERS[name], kind, clip, surface))
        print("done", flush=True)
