"""Let the user's own model word lessons from the evidence. What it sends back is checked, and is only a candidate."""
