"""The few shapes of PromQL that panels are made of."""

SCOPE = 'job=~"$job", instance=~"$instance"'
CLUSTER = 'cluster=~"$cluster"'
WINDOW = 'window="$window"'


def series(metric: str, *matchers: str) -> str:
    """A metric as each selected replica exports it."""
    return f"fleetpulse_{metric}{{{', '.join((SCOPE, *matchers))}}}"


def one_replica(expr: str) -> str:
    """Picks a replica as recording.yml does, but among those that the viewer selected."""
    return f"({expr} and on (job, instance) topk by (job) (1, {series('ready')}))"


def fleet(metric: str, *matchers: str) -> str:
    """A gauge of the selected clusters, counted once however many replicas export it."""
    return one_replica(series(metric, CLUSTER, *matchers))


def per_second(counter: str, *matchers: str) -> str:
    return f"rate({series(counter, *matchers)}[$__rate_interval])"


def fleet_per_hour(counter: str, *matchers: str) -> str:
    return f"3600 * {one_replica(per_second(counter, CLUSTER, *matchers))}"


def total(expr: str, by: str = "") -> str:
    return _aggregate("sum", expr, by)


def greatest(expr: str, by: str = "") -> str:
    return _aggregate("max", expr, by)


def least(expr: str, by: str = "") -> str:
    return _aggregate("min", expr, by)


def ratio(part: str, whole: str) -> str:
    """Has no series where the whole is nothing."""
    return f"{part} / ({whole} > 0)"


def hours(seconds: str) -> str:
    return f"{seconds} / 3600"


def _aggregate(operator: str, expr: str, by: str) -> str:
    if by in ("hardware", "class"):  # An empty label would be a blank line in the legend.
        expr = f'label_replace({expr}, "{by}", "(not stated)", "{by}", "")'
    return f"{operator} by ({by}) ({expr})" if by else f"{operator}({expr})"
