"""The command line and output files of the authors' code, for those who have its set-up."""
