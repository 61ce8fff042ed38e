"""The report: our tables and figures beside the published ones, in every format."""
