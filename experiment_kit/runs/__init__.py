"""From plans to records: runs, sweeps, clusters and statistics over seeds."""
