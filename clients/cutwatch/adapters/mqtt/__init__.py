"""MQTT: `plain` JSON or packed messages, and Sparkplug B, in as a `host` and out as an `edge`."""
