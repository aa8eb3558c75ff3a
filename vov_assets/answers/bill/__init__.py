"""The month's bill: who pays which part of what the farm cost to own."""
