"""`edge score`: alarms over recorded rides, measured against a table of what was really there."""
