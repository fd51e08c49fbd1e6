"""Whether teams get the GPU time that they are owed."""

from layout import NONE_IS_GOOD, Board, Kind, Panel, Row, Unit
from promql import WINDOW, fleet, greatest, hours, least, ratio, total

OWED = total(fleet("share_owed_gpu_seconds", WINDOW), "team")
RECEIVED = total(fleet("share_received_gpu_seconds", WINDOW), "team")
TOP_LEVEL = 'depth="1"'
EACH_BUDGET = "cluster, team"


def top_level(metric: str) -> str:
    """The teams at one depth are the only ones that add up."""
    return hours(total(fleet(metric, WINDOW, TOP_LEVEL), "team"))


DELIVERED = Panel(
    Kind.STAT,
    "Owed and received",
    "The share of the GPU time owed that reached the teams owed it. One team's surplus does not "
    "make up for another's shortfall.",
    Unit.RATIO,
    {"{{cluster}}": least(fleet("cluster_share_delivered_ratio", WINDOW), "cluster")},
    levels={0: "red", 0.8: "orange", 0.95: "green"},
)
UTILIZATION = Panel(
    Kind.STAT,
    "Utilisation",
    "The share of the GPU time in service that was allocated. It needs the cluster's size.",
    Unit.RATIO,
    {"{{cluster}}": least(fleet("cluster_utilization_ratio", WINDOW), "cluster")},
)
UNDERSTATED = Panel(
    Kind.STAT,
    "Clusters that show no queue",
    "There, demand is understated, and every team seems to get just what it is owed.",
    Unit.COUNT,
    {"clusters": total(fleet("share_demand_understated", WINDOW))},
    levels={0: "green", 1: "orange"},
)
BY_TEAM = Panel(
    Kind.BARS,
    "Received, as a share of owed",
    "The 20 teams that fare worst, at any level. None is owed more than it asked for.",
    Unit.RATIO,
    {"{{team}}": f"sort(bottomk(20, {ratio(RECEIVED, OWED)}))"},
    levels={0: "red", 0.8: "orange", 0.95: "green"},
)
OVER_TIME = Panel(
    Kind.LINES,
    "Owed and received, at the top level",
    "GPU time in the window. It is weighted by price if the site has a reference type.",
    Unit.GPU_HOURS,
    {
        "{{team}} owed": top_level("share_owed_gpu_seconds"),
        "{{team}} received": top_level("share_received_gpu_seconds"),
    },
)

SPENT = Panel(
    Kind.BARS,
    "Spent in this period",
    "Of each budget that is in GPU-hours.",
    Unit.RATIO,
    {
        "{{team}} in {{cluster}}": ratio(
            greatest(fleet("budget_spent_gpu_seconds"), EACH_BUDGET),
            greatest(fleet("budget_gpu_seconds"), EACH_BUDGET),
        )
    },
    levels={0: "green", 0.9: "orange", 1: "red"},
    full_scale=1,
    when_empty="No budget is in GPU-hours",
)
RUNS_OUT = Panel(
    Kind.BARS,
    "Time until a budget runs out",
    "At the pace of the period so far, for those that will not last to its end.",
    Unit.SECONDS,
    {
        "{{team}} in {{cluster}}": "clamp_min("
        f"{least(fleet('budget_runs_out_timestamp_seconds'), EACH_BUDGET)} - time(), 0)"
    },
    when_empty="None will",
)

WAITS = Panel(
    Kind.LINES,
    "Queue waits by kind",
    "Of the attempts that started in the last 24 hours, in the cluster where they are longest.",
    Unit.SECONDS,
    {
        "{{kind}} P50": greatest(fleet("cluster_queue_wait_p50_seconds"), "kind"),
        "{{kind}} P90": greatest(fleet("cluster_queue_wait_p90_seconds"), "kind"),
    },
)
TEAM_WAITS = Panel(
    Kind.BARS,
    "Longest waits by team",
    "P90 over the last 24 hours, for the team's slowest kind and cluster.",
    Unit.SECONDS,
    {"{{team}}": f"sort_desc(topk(10, {greatest(fleet('queue_wait_p90_seconds'), 'team')}))"},
)

SQUATTING = Panel(
    Kind.STAT,
    "GPUs held by idle jobs",
    "Jobs with no progress or almost no utilisation. One with no steps or samples cannot show.",
    Unit.COUNT,
    {"GPUs": total(fleet("squatting_gpus", TOP_LEVEL))},
    levels=NONE_IS_GOOD,
)
SQUATTED = Panel(
    Kind.BARS,
    "GPU time squatted",
    "Over the last 24 hours. `fleetpulse share` names the jobs.",
    Unit.GPU_HOURS,
    {"{{team}}": f"sort_desc(topk(10, {hours(total(fleet('squatted_gpu_seconds'), 'team'))}))"},
)
INFLATION = Panel(
    Kind.BARS,
    "Asked at top priority",
    "The share of a team's GPU time over the last 24 hours. Where it nears 100% for every team, "
    "priority no longer decides anything.",
    Unit.RATIO,
    {"{{team}}": f"sort_desc(topk(10, {greatest(fleet('top_priority_ratio'), 'team')}))"},
    full_scale=1,
)

BOARD = Board(
    "budgets",
    "Budgets",
    [
        Row(
            "Do teams get what they are owed?",
            [[DELIVERED, UTILIZATION, UNDERSTATED], [BY_TEAM, OVER_TIME]],
        ),
        Row("Budgets in GPU-hours", [[SPENT, RUNS_OUT]]),
        Row("Waiting", [[WAITS, TEAM_WAITS]]),
        Row("Squatting and priority inflation", [[SQUATTING, SQUATTED, INFLATION]]),
    ],
    window="7d",
)
