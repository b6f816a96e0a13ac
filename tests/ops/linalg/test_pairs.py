"""``pdist`` with enough points to take them from a matmul."""

import numpy as np
from scipy.spatial import distance

import numbagrad as ng


def test_points_far_from_the_origin_keep_their_distances():
    points = np.random.default_rng(0).standard_normal((300, 5), "f") + 100
    points[7] = points[200]
    found = ng.pdist(ng.to_tensor(points)).numpy()
    np.testing.assert_allclose(found, distance.pdist(points.astype("d")), rtol=2e-7)
