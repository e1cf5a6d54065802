"""What every layer uses: errors, records, versioned JSON and the clock."""
