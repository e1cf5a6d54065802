"""What expcap is about: lessons, steps, events and hosts. Nothing here touches a file."""
