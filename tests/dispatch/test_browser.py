"""A dispatcher's shift, in Chromium."""

import pytest

from edge.cli.demo.broker import Broker
from tests.dispatch.samples import image, obstacle, status, train, wagon
from tests.dispatch.servers import CHROMIUM, DESKTOP, PHONE, Dispatch, Publisher, browser_page

HOSTILE = "<img src=x onerror=alert(1)>" + "w" * 70
PAGES = ["", "alarms", "trains", "train?unit=portal&train_id=a/b%26c", "search", "units/loco", "events/1", "intake"]


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_the_pages_are_live_fit_a_phone_and_load_nothing_from_elsewhere(tmp_path):
    with (
        Broker(tmp_path) as broker,
        Publisher(broker.port) as units,
        Dispatch(broker.url, f"sqlite:///{tmp_path}/d") as dispatch,
        browser_page() as page,
    ):
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
        page.on("pageerror", lambda error: complaints.append(error))

        page.goto(dispatch.url + "alarms")
        units.send(obstacle("loco", 1, HOSTILE))
        page.locator("#alarm-1", has_text=HOSTILE).get_by_text("The picture has not arrived").wait_for()
        units.send(image("loco", 1), obstacle("loco", 2, age_s=600))
        page.locator("#alarm-2").get_by_text("late by 10 min").wait_for()
        page.locator("#alarm-1 img").evaluate("picture => picture.decode()")
        assert page.locator("article").evaluate_all("all => all.map(each => each.id)") == ["alarm-2", "alarm-1"]
        page.locator("#alarm-2").get_by_role("button", name="Mark false").click()
        page.locator("#alarm-2").wait_for(state="detached")
        assert page.locator("#refused").is_hidden() and "alarm-2" in dispatch.get("alarms?review=false")

        units.send(wagon("portal", 1, 1, HOSTILE, "a/b&c"), image("portal", 1), train("portal", 2, 2, "fail", "a/b&c"))
        units.send(("loco/event/state", HOSTILE), status("loco", valid_for_s=60, problems={HOSTILE: HOSTILE}))
        page.locator("#top", has_text="2 open").wait_for()
        page.get_by_role("link", name="Train a/b&c").click()
        page.get_by_text("Wagon 2: not received").wait_for()
        for address in PAGES:
            assert page.goto(dispatch.url + address).ok
            for size in (PHONE, DESKTOP):
                page.set_viewport_size(size)
                assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), (address, size)

        page.goto(dispatch.url)
        units.send(status("loco", valid_for_s=60))
        page.locator("#unit-loco .chip.clear").wait_for()
        units.send(status("loco", valid_for_s=0.1))
        page.locator("#unit-loco .chip.silent").wait_for()
        assert not complaints and all(address.startswith(dispatch.url) for address in requests)
        dispatch.kill()
        page.get_by_text("lost contact with dispatch").wait_for()
