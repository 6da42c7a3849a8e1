"""The figures of the hashtag report. None needs a network, so the map has no background."""

from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative
from plotly.subplots import make_subplots

from offline.evaluate_tags.comparison import Trial
from offline.evaluate_tags.measures import AT_10, DEPTHS, Scores
from stream.arrays import Array
from stream.geo.outline import cell_outline
from stream.tags.records import Estimates

_COLOURS = qualitative.Dark24
_MARGIN = {"t": 40, "b": 40}


def mass_bars(seen: dict[str, Scores], hidden: dict[str, Scores]) -> Any:
    bars = [
        go.Bar(name=name, x=list(scores), y=[each.mass for each in scores.values()])
        for name, scores in (("cell seen", seen), ("cell hidden", hidden))
    ]
    return go.Figure(bars).update_layout(yaxis_title="mass at 10", height=360, margin=_MARGIN)


def depth_curves(methods: dict[str, Scores]) -> Any:
    measures = {"precision": "Weighted precision", "recall": "Weighted recall", "f1": "F1"}
    plot = make_subplots(1, 3, subplot_titles=list(measures.values()))
    for colour, (name, scores) in zip(_COLOURS, methods.items(), strict=False):
        for column, measure in enumerate(measures, 1):
            style = {"name": name, "legendgroup": name, "showlegend": column == 1, "line_color": colour}
            plot.add_scatter(x=DEPTHS, y=getattr(scores, measure), row=1, col=column, **style)
    return plot.update_xaxes(type="log", title="n", tickvals=DEPTHS).update_layout(height=360, margin=_MARGIN)


def k_curves(trials: list[Trial]) -> Any:
    curves = {
        "F1 at 10": [trial.scores.f1[AT_10] for trial in trials],
        "Divergence at 100%": [trial.scores.divergence[-1] for trial in trials],
        "Held-out log-likelihood": [trial.likelihood for trial in trials],
    }
    sizes, plot = [trial.k for trial in trials], make_subplots(1, 3, subplot_titles=list(curves))
    for column, (name, values) in enumerate(curves.items(), 1):
        plot.add_scatter(x=sizes, y=values, name=name, showlegend=False, line_color=_COLOURS[0], row=1, col=column)
    return plot.update_xaxes(type="log", title="k", tickvals=sizes).update_layout(height=320, margin=_MARGIN)


def community_map(estimates: Estimates) -> Any:
    """The cells that have posts, coloured by community."""
    plot, occupied = go.Figure(), estimates.posts > 0
    for record in estimates.community_records():
        rows = np.flatnonzero(occupied & (estimates.community == record["community"]))
        rings = [point for row in rows for point in (*cell_outline(estimates.cell_names[row]), (np.nan, np.nan))]
        lon, lat = np.array(rings, np.float32).T
        colour = _COLOURS[record["community"] % len(_COLOURS)]
        name = escape(f"{record['community']}: " + " ".join(item["tag"][:20] for item in record["tags"][:3]))
        style = {"fillcolor": colour, "line": {"color": colour, "width": 0.5}, "hoverlabel_namelength": -1}
        plot.add_scatter(x=lon, y=lat, name=name, mode="lines", fill="toself", **style)
    squeeze = max(np.cos(np.radians(np.median(estimates.lat))), 0.2)
    plot.update_yaxes(title="latitude", scaleanchor="x", scaleratio=1 / squeeze)
    return plot.update_layout(xaxis_title="longitude", height=640, margin=_MARGIN)


def influence_grid(communities: list[int], leads: Array) -> Any:
    names = [str(community) for community in communities]
    grid = go.Heatmap(z=leads, x=names, y=names, colorscale="RdBu", zmid=0, texttemplate="%{z:.0f}")
    axis = {"type": "category", "title": "community"}
    return go.Figure(grid).update_layout(
        xaxis=axis, yaxis={**axis, "autorange": "reversed"}, height=420, margin=_MARGIN
    )
