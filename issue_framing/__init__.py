"""Issue framing across domains (Hartmann, Jansen, Augenstein and Søgaard 2019)."""
