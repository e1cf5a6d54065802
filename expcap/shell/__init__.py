"""Reading shell command lines. Nothing here runs one."""
