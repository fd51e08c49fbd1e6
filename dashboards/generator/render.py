"""Spells a Board in Grafana's JSON model, through the Foundation SDK's typed builders."""

import re
from itertools import count
from string import ascii_uppercase

from grafana_foundation_sdk.builders import bargauge, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.builders import common as options
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model
from layout import Board, Kind, Panel
from promql import series

DATASOURCE = common.DataSourceRef(type_val="prometheus", uid="${datasource}")
GRID_COLUMNS = 24
TAG = "fleetpulse"
WINDOWS = ("1h", "24h", "7d", "30d")

Visualisation = stat.Panel | bargauge.Panel | timeseries.Panel


def render(board: Board) -> model.Dashboard:
    links = dashboard.DashboardLink(TAG).type(model.DashboardLinkType.DASHBOARDS).tags([TAG])
    builder = (
        dashboard.Dashboard(f"fleetpulse / {board.title}")
        .uid(f"fleetpulse-{board.name}")
        .description(board.rows[0].title)
        .tags([TAG])
        .readonly()
        .time("now-24h", "now")
        .refresh("1m")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(links.include_vars(True).keep_time(True))
    )
    _add_variables(board, builder)
    ids = count(1)
    for row in board.rows:
        builder.with_row(dashboard.Row(row.title).id(next(ids)))
        for line in row.lines:
            height = 5 if all(panel.kind is Kind.STAT for panel in line) else 9
            for panel in line:
                builder.with_panel(
                    _panel(panel).id(next(ids)).span(GRID_COLUMNS // len(line)).height(height)
                )
    return builder.build()


def _add_variables(board: Board, builder: dashboard.Dashboard) -> None:
    builder.with_variable(
        dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
    )
    builder.with_variable(_label_variable("job", "fleetpulse_build_info"))
    builder.with_variable(_label_variable("instance", 'fleetpulse_build_info{job=~"$job"}'))
    if board.has_clusters:
        builder.with_variable(_label_variable("cluster", series("attempts_ended_total")))
    if board.window:
        builder.with_variable(
            dashboard.CustomVariable("window")
            .label("Window")
            .description("The span of event time that each figure covers.")
            .values(",".join(WINDOWS))
            .options([model.VariableOption(name == board.window, name, name) for name in WINDOWS])
            .current(model.VariableOption(True, board.window, board.window))
        )


def _label_variable(label: str, selector: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .label(label.capitalize())
        .datasource(DATASOURCE)
        .query(f"label_values({selector}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".+")
        .current(model.VariableOption(True, "All", "$__all"))
    )


def _panel(panel: Panel) -> Visualisation:
    is_instant = panel.kind in (Kind.STAT, Kind.NAMES, Kind.BARS)
    builder = _figures(panel) if is_instant else _graph(panel)
    builder.title(panel.title).description(panel.description).unit(panel.unit)
    builder.datasource(DATASOURCE).no_value(panel.when_empty).thresholds(_thresholds(panel))
    if panel.full_scale is not None:
        builder.min(0).max(panel.full_scale)
    if panel.kind is Kind.BARS and not panel.colours:
        [legend] = panel.queries  # A lone bar shows no name unless it has a display name.
        builder.display_name(re.sub(r"{{(\w+)}}", r"${__field.labels.\1}", legend))
    for letter, (legend, expr) in zip(ascii_uppercase, panel.queries.items(), strict=False):
        query = prometheus.Dataquery().datasource(DATASOURCE).ref_id(letter)
        query.expr(expr).legend_format(legend)
        builder.with_target(query.instant() if is_instant else query.range())
    for name, colour in panel.colours.items():
        fixed = model.FieldColor(model.FieldColorModeId.FIXED, colour)
        builder.override_by_name(name, [model.DynamicConfigValue("color", fixed)])
    return builder


def _thresholds(panel: Panel) -> dashboard.ThresholdsConfig:
    # Grafana paints a missing value in the base colour, so that one is never green.
    base = model.Threshold(None, "blue" if panel.kind is Kind.BARS else "text")
    steps = [model.Threshold(value, colour) for value, colour in panel.levels.items()]
    return dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps([base, *steps])


def _figures(panel: Panel) -> stat.Panel | bargauge.Panel:
    latest = options.ReduceDataOptions().calcs(["last"])
    if panel.kind is not Kind.BARS:
        figure = stat.Panel().reduce_options(latest).graph_mode(common.BigValueGraphMode.NONE)
        if panel.kind is Kind.NAMES:
            figure.text_mode(common.BigValueTextMode.NAME)
        elif any("{{" in legend for legend in panel.queries):
            figure.text_mode(common.BigValueTextMode.VALUE_AND_NAME)
        return figure
    return (
        bargauge.Panel()
        .reduce_options(latest)
        .min(0)
        .orientation(common.VizOrientation.HORIZONTAL)
        .display_mode(common.BarGaugeDisplayMode.BASIC)
        .name_placement(common.BarGaugeNamePlacement.LEFT)
    )


def _graph(panel: Panel) -> timeseries.Panel:
    legend = options.VizLegendOptions().show_legend(True)
    tooltip = options.VizTooltipOptions().mode(common.TooltipDisplayMode.MULTI)
    graph = (
        timeseries.Panel()
        .legend(legend.display_mode(common.LegendDisplayMode.LIST))
        .tooltip(tooltip.sort(common.SortOrder.DESCENDING))
        .axis_soft_min(0)
        .span_nulls(False)
    )
    if panel.kind is Kind.STACK:
        graph.stacking(options.StackingConfig().mode(common.StackingMode.NORMAL)).fill_opacity(70)
    if panel.levels:
        dashed = common.GraphThresholdsStyleMode.DASHED
        graph.thresholds_style(options.GraphThresholdsStyleConfig().mode(dashed))
    return graph
