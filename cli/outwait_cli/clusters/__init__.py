"""Work on cluster definitions that takes more than one request: applying a set, and previewing one."""
