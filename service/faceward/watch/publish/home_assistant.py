"""The messages by which Home Assistant discovers a door."""

import hashlib
from typing import Any

from faceward.client import Decision


def discovery(
    prefix: str, door: str, decision_topic: str, status_topic: str
) -> dict[str, dict[str, Any]]:
    """Each message by its topic."""
    # Home Assistant's IDs allow fewer characters than a key's name or a topic does.
    node = f"faceward_{hashlib.sha256(decision_topic.encode()).hexdigest()[:12]}"
    components: dict[str, dict[str, Any]] = {
        # For locks. It has no state, so unlike an entity it cannot fire again after a restart.
        "device_automation/match": {
            "automation_type": "trigger",
            "type": "match",
            "subtype": "face",
            "topic": decision_topic,
            "value_template": "{{ value_json.decision }}",
            "payload": Decision.MATCH,
        },
        "event/decision": {
            "name": "Decision",
            "unique_id": f"{node}_decision",
            "state_topic": decision_topic,
            "availability_topic": status_topic,
            "event_types": list(Decision),
            "value_template": "{% if value_json.decision %}"  # which a connection's test has not
            "{{ dict(value_json, event_type=value_json.decision) | to_json }}{% endif %}",
        },
        "binary_sensor/status": {
            "name": "Watcher",
            "unique_id": f"{node}_status",
            "device_class": "connectivity",
            "entity_category": "diagnostic",
            "state_topic": status_topic,
            "payload_on": "online",
            "payload_off": "offline",
        },
        "sensor/reason": {
            "name": "Problem",
            "unique_id": f"{node}_reason",
            "entity_category": "diagnostic",
            "state_topic": f"{status_topic}/reason",
            "value_template": "{{ value[:255] or 'none' }}",
        },
    }
    shared = {
        "device": {"identifiers": [node], "name": f"Faceward {door}", "manufacturer": "Faceward"},
        "origin": {"name": "Faceward"},
    }
    return {
        f"{prefix}/{name.replace('/', f'/{node}/')}/config": config | shared
        for name, config in components.items()
    }
