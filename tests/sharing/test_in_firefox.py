import pytest

from tests.dashboard.samples import finished_run
from tests.sharing.firefox import firefox
from tests.sharing.links import share

ARROW_RIGHT = "\ue014"


@pytest.mark.browser
def test_the_run_page_and_its_offline_file(live_server, signed_in, owner, tmp_path):
    run, file = finished_run(owner), tmp_path / "run.html"
    file.write_bytes(signed_in.get(f"/runs/{run.pk}/offline.html?iteration=1").getvalue())
    link = live_server.url.replace("localhost", "127.0.0.1")
    link += share(signed_in, run, page="?iteration=1")
    with firefox(tmp_path / "profile") as browser:
        for address in (link, file.as_uri()):
            browser.open(address)
            browser.wait_for("#formula", "0.")
            browser.wait_for(".js-plotly-plot .heatmaplayer image")
            browser.type("input[type=range][aria-label=Iteration]", ARROW_RIGHT)
            browser.wait_for("#formula", "sin")
