"""Any plot as a paper prints it: its first panel alone, a column wide."""

from dataclasses import replace

from matplotlib.figure import Figure

from jaxbias.report.page import Plot

# In inches. Most journals' columns are from 3.25 to 3.5 wide.
WIDTH, HEIGHT, HEIGHT_OF_A_ROW = 3.3, 2.3, 0.16
LETTERS_OF_A_ROW = 56
SUFFIX = ".paper"


def for_a_paper(plot: Plot) -> Plot:
    return replace(
        plot,
        name=plot.name + SUFFIX,
        draw=lambda: _first_panel((plot.plainly or plot.draw)()),
        images=None,
        caption=plot.alone,
    )


def _first_panel(figure: Figure) -> Figure:
    panel, *others = figure.axes
    legends = [*figure.legends, *filter(None, [panel.get_legend()])]
    keys = [key for legend in legends for key in zip(legend.legend_handles, legend.get_texts(), strict=True)]
    for artist in (*others, *legends, *figure.texts):
        artist.remove()
    for place in ("left", "center", "right"):
        panel.set_title("", loc=place)
    columns = max(
        min(LETTERS_OF_A_ROW // (6 + max((len(text.get_text()) for _, text in keys), default=0)), 4), 1
    )
    figure.set_size_inches(WIDTH, HEIGHT + HEIGHT_OF_A_ROW * -(-len(keys) // columns))
    figure.set_layout_engine("constrained")
    panel.set_subplotspec(figure.add_gridspec(1, 1)[0])
    if keys:
        handles, labels = zip(*((handle, text.get_text()) for handle, text in keys), strict=True)
        figure.legend(
            handles, labels, loc="outside lower center", ncols=columns, handlelength=1.3, columnspacing=1.0
        )
    return figure
