"""Says what other licences, hosts or work would do to the waiting."""
