"""Tables and figures beside the published ones, in every format and on one page."""
