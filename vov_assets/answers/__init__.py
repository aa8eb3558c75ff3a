"""One package for each question that users ask, with its rules, its words and its page."""
