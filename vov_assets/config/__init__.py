"""The settings, and the places that follow from them."""
