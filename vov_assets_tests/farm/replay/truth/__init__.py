"""Made-up farms whose true outcome is known, from a plain scheduler that shares nothing with the product.

They have what a jobs file hides: FairShare, a dispatch cycle, holds, desktops that take tokens, hosts that are drained,
limits, and jobs that are submitted when another ends.

- `traits`: the parts that a farm is described with.
- `workload`: what its users ask for, whatever the farm's size.
- `scheduler` and `shares`: what then happens, and why each job waited.
- `files`: what the site's administrator would hand over.
- `farm` and `farms`: one farm with its answers, and the named ones.
"""

from vov_assets_tests.farm.replay.truth.farm import Farm, WhatIf
from vov_assets_tests.farm.replay.truth.farms import FARMS, TIDY_FARMS, UNTIDY_FARMS

__all__ = ["FARMS", "TIDY_FARMS", "UNTIDY_FARMS", "Farm", "WhatIf"]
