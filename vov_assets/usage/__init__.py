"""Where cores, memory and licences go: figures, charts and the report."""
