"""Closed months in a store on S3."""

import pytest

from vov_assets.store.locations import open_folder
from vov_assets_tests.answers.bill.farms import APRIL, MARCH, close, column, price, run
from vov_assets_tests.cluster.services import BUCKET
from vov_assets_tests.helpers import DAY, vov

pytestmark = pytest.mark.cluster


def test_a_closed_month_stays_and_is_adjusted(site, s3, tmp_path, monkeypatch):
    price(site)
    site.write(DAY, [run(1, DAY, 5)])
    close(MARCH, "--force")
    price(site, "[prices]\ncore_hour = 2")
    assert "closed already" in close(MARCH).stderr
    site.file(DAY).unlink()
    site.write(APRIL.first)
    assert column("total", MARCH) == column("adjustment", APRIL) == {"chip": 5, "(idle)": 235, "(unknown)": 7200}

    # As when another machine closes the month between this one's look and its upload.
    (tmp_path / "other").write_text("other")
    with monkeypatch.context() as patch:
        folder = open_folder(f"s3://{BUCKET}/store/bills/month={MARCH}")
        patch.setattr(folder, "names", list)
        assert not folder.put_new(tmp_path / "other", "closed.parquet")
    assert "1 check passed" in vov("check").stdout
