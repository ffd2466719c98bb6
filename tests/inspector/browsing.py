"""Reading and clicking Plotly charts as a person would."""


def point_at(page, plot, x, y):
    """Move the mouse to the point (x, y), in the chart's own units."""
    plot.scroll_into_view_if_needed()
    left, top = plot.evaluate(
        """(plot, [x, y]) => {
            const { xaxis, yaxis } = plot._fullLayout, box = plot.getBoundingClientRect();
            const pixels = (axis, value) => axis._offset + axis.l2p(value);
            return [box.left + pixels(xaxis, x), box.top + pixels(yaxis, y)];
        }""",
        [x, y],
    )
    page.mouse.move(left, top)
    return left, top


def click_chart(page, plot, x, y):
    place = point_at(page, plot, x, y)
    plot.locator("..").locator(".hovertext, .readout:visible").first.wait_for()
    page.mouse.click(*place)


def reading(page, title, x, y):
    """What a heatmap says of the state under the pointer."""
    plot = heatmap(page, title)
    point_at(page, plot, x, y)
    return plot.locator("..").locator(".readout strong")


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
