"""How often jobs are interrupted, and by what."""

from layout import NONE_IS_GOOD, Board, Kind, Panel, Row, Unit
from promql import WINDOW, fleet, fleet_per_hour, greatest, hours, least, total

INFRASTRUCTURE = 'scope="infrastructure"'
HUNG = 'trouble="hung"'
FATAL = 'severity="fatal"'
NOT_FATAL = 'severity!="fatal"'
TARGET = greatest(fleet("mtbi_target_gpu_seconds"), "cluster")
COST = fleet("incident_cost_gpu_seconds", WINDOW)
JOBS_BURNING = fleet("straggler_job_burning_gpus")


def mtbi(metric: str, by: str = "cluster") -> str:
    return least(fleet(f"{metric}_gpu_seconds", WINDOW, INFRASTRUCTURE), by)


AGAINST_TARGET = Panel(
    Kind.STAT,
    "Infrastructure MTBI, as a share of its target",
    "A cluster without an interruption shows the low end of its 95% interval. Without a fault "
    "feed, only node_fail ends count and this flatters.",
    Unit.RATIO,
    {"{{cluster}}": f"({mtbi('cluster_mtbi')} or {mtbi('cluster_mtbi_low')}) / {TARGET}"},
    levels={0: "orange", 1: "green"},
)
INTERRUPTIONS = Panel(
    Kind.STAT,
    "Interruptions",
    "Unplanned stops in the window, users' own bugs included.",
    Unit.COUNT,
    {"interruptions": total(fleet("interruptions", WINDOW))},
)
MTBI = Panel(
    Kind.LINES,
    "Infrastructure MTBI, with its 95% interval",
    "GPU time between interruptions. It is under target beyond chance when the high end is.",
    Unit.GPU_HOURS,
    {
        "{{cluster}}": hours(mtbi("cluster_mtbi")),
        "{{cluster}} low": hours(mtbi("cluster_mtbi_low")),
        "{{cluster}} high": hours(mtbi("cluster_mtbi_high")),
        "{{cluster}} target": hours(TARGET),
    },
)
CAUSES = Panel(
    Kind.BARS,
    "Interruptions by cause",
    "The category of the fault to blame, or else how the job ended.",
    Unit.COUNT,
    {"{{cause}}": f"sort_desc({total(fleet('interruptions', WINDOW), 'cause')} > 0)"},
)

HUNG_JOBS = Panel(
    Kind.STAT,
    "Hung jobs",
    "Running jobs whose steps have stopped. A job that reports no progress cannot show here.",
    Unit.COUNT,
    {"hung": total(fleet("straggler_jobs", HUNG))},
    levels=NONE_IS_GOOD,
)
LEMONS = Panel(
    Kind.STAT,
    "Lemons in service",
    "Nodes that fail far more than their exposure explains, and can still take jobs.",
    Unit.COUNT,
    {"lemons": total(fleet("lemon_nodes_in_service"))},
    levels=NONE_IS_GOOD,
)
COSTS = Panel(
    Kind.BARS,
    "What incidents cost, by cause",
    "GPU time lost in the window. The first bar is the thing to fix.",
    Unit.GPU_HOURS,
    {"{{cause}}": f"sort_desc({hours(total(COST, 'cause'))})"},
)

BURNING = Panel(
    Kind.BARS,
    "Hung and slow jobs",
    "GPU-hours wasted each hour, by the 10 worst jobs of each cluster.",
    Unit.COUNT,
    {"{{cluster}} {{job_id}}: {{trouble}}": f"sort_desc({JOBS_BURNING})"},
    when_empty="None listed",
)
WORST_NODES = Panel(
    Kind.NAMES,
    "Nodes to pull",
    "The 10 worst lemons of each cluster, and what to do. /v1/nodes has the evidence.",
    Unit.COUNT,
    {"{{cluster}} {{node}}: {{action}}": fleet("lemon_node_info")},
    when_empty="None listed",
)

CAPACITY = Panel(
    Kind.STACK,
    "GPUs by use",
    "A free GPU is spare where its NVLink domain has more GPUs up than a slice takes.",
    Unit.COUNT,
    {"{{use}}": total(fleet("capacity_gpus"), "use")},
    colours={"allocated": "green", "idle": "blue", "spare": "purple", "down": "red"},
)
DOMAINS = Panel(
    Kind.LINES,
    "NVLink domains",
    "Known only for clusters with a rack file.",
    Unit.COUNT,
    {
        "no spares left": total(fleet("domains_without_spares")),
        "cannot form a slice": total(fleet("domains_without_slice")),
        "spare racks": total(fleet("spare_racks")),
    },
)
MAINTENANCE = Panel(
    Kind.BARS,
    "Maintenance, median",
    "How long each kind took over 30 days, in its slowest cluster.",
    Unit.SECONDS,
    {"{{kind}}": greatest(fleet("maintenance_p50_seconds"), "kind")},
    when_empty="None reported",
)

BY_HARDWARE = Panel(
    Kind.BARS,
    "Infrastructure MTBI by hardware",
    "Worst first, each in its worst cluster. Hardware without an interruption has no figure.",
    Unit.GPU_HOURS,
    {"{{hardware}}": f"sort({hours(mtbi('mtbi', 'hardware'))})"},
)
ENDS = Panel(
    Kind.STACK,
    "Attempts ended per hour",
    "By how they ended, at the time that the daemon learned of it.",
    Unit.COUNT,
    {"{{state}}": total(fleet_per_hour("attempts_ended_total"), "state")},
)
FATAL_FAULTS = Panel(
    Kind.STACK,
    "Fatal faults per hour",
    "Repeats of a fault count once.",
    Unit.COUNT,
    {"{{category}}": total(fleet_per_hour("faults_total", FATAL), "category")},
)
OTHER_FAULTS = Panel(
    Kind.STACK,
    "Other faults per hour",
    "Warnings, and faults that applications caused.",
    Unit.COUNT,
    {"{{category}}": total(fleet_per_hour("faults_total", NOT_FATAL), "category")},
)

BOARD = Board(
    "reliability",
    "Reliability",
    [
        Row(
            "Is the fleet as reliable as it should be?",
            [[AGAINST_TARGET, INTERRUPTIONS, HUNG_JOBS, LEMONS], [MTBI, COSTS]],
        ),
        Row("What needs doing now?", [[BURNING, WORST_NODES]]),
        Row("What fails?", [[CAUSES, BY_HARDWARE], [FATAL_FAULTS, OTHER_FAULTS, ENDS]]),
        Row("Spares and maintenance", [[CAPACITY, DOMAINS, MAINTENANCE]]),
    ],
    window="7d",
)
