import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import arrays, integer_dtypes

from vov_assets.utils.arrays import stable_order


@given(integer_dtypes(endianness="=").flatmap(lambda dtype: arrays(dtype, 40)))
def test_stable_order_is_numpys_for_narrow_and_wide_keys(keys):
    for some in (keys, keys[:0], keys % 100, keys // 3):
        assert stable_order(some).tolist() == np.argsort(some, kind="stable").tolist()
