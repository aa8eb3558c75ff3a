"""Says what a page or a table shows, as data, and renders it."""
