"""Reading and clicking Plotly charts as a person would."""


def click_chart(page, plot, x, y):
    """Click the point (x, y), in the chart's own units."""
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
    plot.locator(".hovertext").first.wait_for()
    page.mouse.click(left, top)


def heatmap(page, title):
    return page.get_by_role("figure", name=title, exact=True).and_(page.locator(".plot"))


def first_trace(plot, key):
    return plot.evaluate("(plot, key) => plot.data[0][key]", key)


def number_in(locator):
    return float(locator.inner_text().split()[0].replace("−", "-").replace(",", ""))
