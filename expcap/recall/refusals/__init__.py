"""The calls that approved lessons refuse: for good with `deny`, or once with a warning."""
