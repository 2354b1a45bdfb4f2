"""The reduction that finds the automatic exposure of `denoise`."""

import numpy as np
import pytest
from harness import apply, noise


@pytest.mark.parametrize("brightness", [1e-6, 1, 1e30])
def test_the_exposure_has_the_same_bits_in_any_tiles(brightness):
    bins = np.stack([noise((67, 120)) ** 4 * brightness, noise((67, 120), "u1")], -1).astype("f4")
    lit = bins[bins[..., 0] > 1e-8, 0].astype("f8")
    whole = apply(bins, "denoise_exposure")
    np.testing.assert_allclose(
        whole.ravel(), [0.18 / np.exp2(np.log2(lit).mean()), bins[..., 1].sum()], 1e-6
    )
    for tile in 7, 50:
        np.testing.assert_array_equal(apply(bins, "denoise_exposure", "--tile", tile), whole)
    bins[40, 90, 0] = np.inf
    assert apply(bins, "denoise_exposure", "--tile", 50).flat[0] == 0
