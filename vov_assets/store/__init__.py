"""Where tables are kept: folders, atomic writes, provenance, and the store of days."""
