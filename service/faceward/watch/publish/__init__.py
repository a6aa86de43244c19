"""Sends a door's decisions, or the server's events, to an MQTT broker or a webhook."""
