"""Replays a history on the farm as it is, or with other licences, hosts and demand."""
