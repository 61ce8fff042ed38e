"""What experiments need whatever the paper: the engine, data, sweeps and the report."""
