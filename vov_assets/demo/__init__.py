"""A made-up chip-design farm, to try the product on."""
