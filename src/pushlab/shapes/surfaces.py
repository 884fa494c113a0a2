"""Triangles as files hold them, made into the surface of a solid."""

from __future__ import annotations

import numpy as np

_SAME_M = 1e-7
_LEAST_FILL = 0.01  # of its bounding box: a surface that encloses less is only a sheet


def welded(vertices: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One vertex for each place that a triangle uses, and no triangle repeated or collapsed."""
    points = vertices[triangles].reshape(-1, 3)
    places = np.rint(points / _SAME_M).astype(np.int64)
    _, first, index = np.unique(places, axis=0, return_index=True, return_inverse=True)
    triangles = index.reshape(-1, 3)
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    distinct = np.unique(np.sort(triangles, axis=1), axis=0, return_index=True)[1]
    return points[first], triangles[np.sort(distinct)]


def wound_outwards(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Turn triangles to agree with their neighbours, and then each part that is inside out."""
    count = len(triangles)
    one, other, agree = _neighbours(triangles)
    # Each triangle is two nodes, as it is and turned. Linked nodes agree.
    turned_other = other + count * ~agree
    links = np.r_[one, one + count], np.r_[turned_other, (turned_other + count) % (2 * count)]
    as_is, as_turned = _components(links, 2 * count).reshape(2, count)
    triangles = np.where((as_turned < as_is)[:, None], triangles[:, ::-1], triangles)
    part = np.minimum(as_is, as_turned)
    volumes = np.bincount(part, np.linalg.det(vertices[triangles] - vertices.mean(axis=0)))
    return np.where((volumes[part] < 0)[:, None], triangles[:, ::-1], triangles)


def unpaired_edges(triangles: np.ndarray) -> np.ndarray:
    """(n, 2) the edges, from start to end, that no triangle runs along the other way."""
    edges = _edges(triangles)
    keys, index = np.unique(_keys(edges), return_inverse=True)
    surplus = np.bincount(index, np.sign(edges[:, 1] - edges[:, 0])).astype(int)
    rising = np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
    return np.concatenate([rising[surplus > 0], rising[surplus < 0, ::-1]])


def closed(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(m, 3, 3) the triangles' corners, and those of a fan across each hole."""
    rim = unpaired_edges(triangles)
    if not len(rim):
        return vertices[triangles]
    hole = np.unique(_components(tuple(rim.T), len(vertices))[rim[:, 0]], return_inverse=True)[1]
    starts, ends = vertices[rim.T]
    lengths_m = np.linalg.norm(ends - starts, axis=1) + _SAME_M
    sums = [np.bincount(hole, lengths_m * each) for each in (starts + ends).T / 2]
    middles = np.column_stack(sums) / np.bincount(hole, lengths_m)[:, None]
    return np.concatenate([vertices[triangles], np.stack([ends, starts, middles[hole]], axis=1)])


def solid_moments(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The centroid and covariance of what a closed surface encloses, summed over tetrahedra."""
    apex = corners.mean(axis=(0, 1))
    corners = corners - apex
    volumes_m3, sums = np.linalg.det(corners) / 6, corners.sum(axis=1)
    if volumes_m3.sum() <= _LEAST_FILL * np.ptp(corners, axis=(0, 1)).prod():
        return None
    shares = volumes_m3 / volumes_m3.sum()
    mean = shares @ sums / 4
    terms = np.concatenate([corners, sums[:, None]], axis=1)
    second_m2 = np.einsum("t,tki,tkj->ij", shares, terms, terms) / 20
    return apex + mean, second_m2 - np.outer(mean, mean)


def _edges(triangles: np.ndarray) -> np.ndarray:
    return triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def _keys(edges: np.ndarray) -> np.ndarray:
    return edges.min(axis=1).astype(np.int64) << 32 | edges.max(axis=1)


def _neighbours(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs that alone share an edge, and whether they run along it in opposite ways."""
    edges = _edges(triangles)
    order = np.argsort(_keys(edges))
    _, first, counts = np.unique(_keys(edges)[order], return_index=True, return_counts=True)
    one, other = order[first[counts == 2]], order[first[counts == 2] + 1]
    return one // 3, other // 3, edges[one, 0] != edges[other, 0]


def _components(links: tuple[np.ndarray, ...], nodes: int) -> np.ndarray:
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    graph = coo_matrix((np.ones(len(links[0])), links), (nodes, nodes))
    return connected_components(graph, directed=False)[1]
