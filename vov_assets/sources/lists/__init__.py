"""What the farm owns and pays over time: hosts, licences and prices, from the lists that people keep."""
