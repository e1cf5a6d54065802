"""What only a person may do. Each decision changes a file, which is what counts, and leaves a record of why."""
