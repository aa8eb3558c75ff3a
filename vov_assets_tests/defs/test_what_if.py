from vov_assets_tests.defs.results import failure
from vov_assets_tests.helpers import job, vov
from vov_assets_tests.sites import HOUR, describe


def simulate(deployment, **config):
    return deployment.run(None, "simulate", run_config={"ops": {"replay_what_ifs": {"config": config}}})


def test_the_job_writes_run_folders_and_shows_its_page(site, deployment):
    assert "the store has no days yet" in failure(simulate(deployment))
    describe(site, None, "sim,1")
    site.write(jobs=[job(n, n * HOUR, (n + 1) * HOUR, wait=n * HOUR, LICENSES="sim") for n in range(2)])
    site.build()
    assert "the licence list lacks simm" in failure(simulate(deployment, tokens=["simm=2"]))

    result = simulate(deployment, tokens=["sim=2"])
    (shown,) = (event.step_output_data.metadata for event in result.all_events if event.is_successful_output)
    assert "the mean wait goes from 30 min to 0 s" in shown["summary"].value
    assert "](data:image/png;base64," in shown["report"].value
    (folder,) = (site.store / "exports").iterdir()
    assert sorted(path.name for path in folder.iterdir()) == ["as-it-is", "sim=2", "what-if.html"]
    vov("check", folder / "sim=2")
