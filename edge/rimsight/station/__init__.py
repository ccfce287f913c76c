"""The daemon: config, loop, journal and MQTT."""
