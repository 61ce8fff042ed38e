"""Files, downloads, the data folder, and our files of weights."""
