"""Reading and clicking Plotly charts as a person would."""

from playwright.sync_api import expect

from tests.processes import wait_for


def settle(page):
    """Wait for the last figure of a Pendulum run's page, whose arrival moves the panels down."""
    expect(page.locator("#figure-best")).to_be_visible()
    return page


def point_at(plot, x, y):
    """Move the mouse to the point (x, y), in the chart's own units. Gives its place in `plot`."""
    plot.locator(".nsewdrag").first.wait_for()
    position = plot.evaluate(
        """({ _fullLayout: { xaxis, yaxis } }, [x, y]) =>
            ({ x: xaxis._offset + xaxis.l2p(x), y: yaxis._offset + yaxis.l2p(y) })""",
        [x, y],
    )
    plot.hover(position=position)
    return position


def click_chart(plot, x, y):
    """Plotly takes a click to be on the point that it last showed under the pointer."""
    position = point_at(plot, x, y)
    plot.locator("..").locator(".hovertext, .readout:visible").first.wait_for()
    plot.click(position=position)


def expect_reading(page, title, x, y, text):
    """Points again until the heatmap says `text`, since a panel that fills in may move it."""
    plot = heatmap(page, title)
    readout = plot.locator("..").locator(".readout:visible strong")

    def says_so():
        point_at(plot, x, y)
        return readout.all_text_contents() == [text]

    wait_for(says_so, f"{title} to read {text}", seconds=100)


def set_clock(page, milliseconds):
    """Hold the time that episodes play by, so that none ends while a test is looking."""
    page.evaluate("now => { performance.now = () => now; }", milliseconds)


def colour_at(page, title, across, down):
    """The red, green and blue painted at these shares of a heatmap's width and height."""
    return (
        heatmap(page, title)
        .locator("..")
        .locator("canvas")
        .evaluate(
            """async (canvas, [across, down]) => {
            await new Promise(requestAnimationFrame);
            const place = [across * canvas.width, down * canvas.height];
            return [...canvas.getContext("2d").getImageData(...place, 1, 1).data.slice(0, 3)];
        }""",
            [across, down],
        )
    )


def heatmap(page, title):
    return page.get_by_role("figure", name=title, exact=True).and_(page.locator(".plot"))


def number_in(locator):
    return float(locator.inner_text().split()[0].replace("−", "-").replace(",", ""))
