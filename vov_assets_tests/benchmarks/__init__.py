"""Speed and memory, as ratios of whole processes side by side. `make bench` runs them; no test is timed."""
