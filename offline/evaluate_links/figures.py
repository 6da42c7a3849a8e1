"""The report's plots."""

import numpy as np
from plotly import graph_objects as go
from plotly.subplots import make_subplots

from offline.evaluate_links.measures import Estimate, Scores
from offline.sbm.corpus import Corpus
from offline.sbm.gaussians import contour, fit_gaussians, kmeans_regions
from stream.arrays import Array
from stream.sbm.frozen import FrozenSbm
from stream.sbm.sites import positions

COLOURS = {"Precision": "#56b4e9", "Recall": "#e69f00", "F1": "#1c2430"}
MAP_POSTS = 4000


def _with_intervals(estimates: list[Estimate]) -> dict[str, object]:
    value, low, high = np.array(estimates).T
    return {"y": value, "error_y": {"array": high - value, "arrayminus": value - low, "color": "#8a93a0"}}


def comparison(scores: dict[str, Scores]) -> go.Figure:
    bars = [
        go.Bar(name=name, x=list(scores), marker_color=colour, **_with_intervals([s[name] for s in scores.values()]))
        for name, colour in COLOURS.items()
    ]
    return go.Figure(bars, {"height": 420, "margin": {"t": 20}, "yaxis": {"range": [0, 1]}})


def sweeps(swept: dict[str, dict[int, Scores]]) -> go.Figure:
    plot = make_subplots(cols=len(swept), shared_yaxes=True)
    for column, (setting, scores) in enumerate(swept.items(), 1):
        for name, colour in COLOURS.items():
            points = _with_intervals([score[name] for score in scores.values()])
            line = go.Scatter(name=name, x=list(scores), line_color=colour, legendgroup=name, **points)
            plot.add_trace(line.update(showlegend=column == 1), 1, column)
        plot.update_xaxes(title=setting, type="log", tickvals=list(scores), col=column)
    return plot.update_layout(height=360, margin={"t": 20})


def regions(sbm: FrozenSbm, corpus: Corpus, seed: int) -> go.Figure:
    """§5.5: the 95% contours of the sBM's regions, and of as many k-means clusters of the same posts."""
    rng, points, related = np.random.default_rng(seed), positions(corpus.lat, corpus.lon), corpus.place >= 0
    centres, cluster = kmeans_regions(points, len(sbm.regions.gaussians), rng)
    shares = np.bincount(cluster, related, len(centres)) / np.bincount(cluster, minlength=len(centres)).clip(1)
    panels = {
        "sBM": (sbm.regions.gaussians, sbm.response.by_region),
        "k-means": (fit_gaussians(points, cluster, len(centres)), shares),
    }
    middle = np.degrees(np.arctan2(points[:, 1].sum(), points[:, 0].sum()))

    def unwrapped(lon: Array) -> Array:
        return (lon - middle + 180) % 360 - 180 + middle

    plot = make_subplots(cols=2, subplot_titles=list(panels), horizontal_spacing=0.05)
    shown = [rng.permutation(np.flatnonzero(side))[: MAP_POSTS // 2] for side in (~related, related)]
    for column, (gaussians, leaning) in enumerate(panels.values(), 1):
        for rows, name, colour in zip(shown, ("unrelated post", "related post"), ("#56b4e9", "#d55e00"), strict=True):
            dots = go.Scatter(x=unwrapped(corpus.lon[rows]), y=corpus.lat[rows], name=name, mode="markers")
            plot.add_trace(dots.update(marker={"color": colour, "size": 3, "opacity": 0.5}), 1, column)
        above = (leaning >= np.median(leaning)) | related.all()
        for side, name, colour in ((above, "leans related", "#00795a"), (~above, "leans unrelated", "#b58900")):
            rings = [np.c_[contour(gaussian), [np.nan, np.nan]] for gaussian in gaussians[side] if gaussian[9] > 0]
            lat, lon = np.hstack([np.empty((2, 0)), *rings])
            outline = go.Scatter(x=unwrapped(lon), y=lat, name=name, mode="lines", line={"color": colour, "width": 1.2})
            plot.add_trace(outline, 1, column)
    plot.for_each_trace(lambda trace: trace.update(legendgroup=trace.name, showlegend=trace.xaxis == "x"))
    stretch = 1 / max(np.cos(np.radians(np.median(corpus.lat))), 0.1)
    return plot.update_layout(
        height=620,
        margin={"t": 40},
        legend={"orientation": "h", "itemsizing": "constant"},
        xaxis={"range": np.quantile(unwrapped(corpus.lon), [0.01, 0.99])},
        yaxis={"range": np.quantile(corpus.lat, [0.01, 0.99]), "scaleanchor": "x", "scaleratio": stretch},
        xaxis2={"matches": "x"},
        yaxis2={"matches": "y"},
    )


def calibration(confidence: Array, right: Array) -> go.Figure:
    """Links in ten equal-width bins of confidence."""
    bins = np.minimum(confidence * 10, 9).astype(int)
    sizes = np.bincount(bins)
    stated, found = (np.bincount(bins, values)[sizes > 0] / sizes[sizes > 0] for values in (confidence, right))
    ideal = go.Scatter(x=[0, 1], y=[0, 1], mode="lines", line={"color": "#8a93a0", "dash": "dot"})
    line = go.Scatter(x=stated, y=found, text=sizes[sizes > 0], mode="lines+markers+text", textposition="top left")
    axes = {"xaxis": {"title": "stated confidence"}, "yaxis": {"title": "share of links that are right"}}
    return go.Figure([ideal, line], {"height": 460, "width": 560, "margin": {"t": 20}, "showlegend": False, **axes})
