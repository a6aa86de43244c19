"""The watcher's Prometheus metrics. docs/watch.md explains each."""

from prometheus_client import CollectorRegistry, Counter, ProcessCollector

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

MESSAGES = Counter(
    "faceward_watch_messages",
    "Messages for the broker or the webhook, by whether they were sent or dropped.",
    ["publisher", "outcome"],
    registry=REGISTRY,
)
