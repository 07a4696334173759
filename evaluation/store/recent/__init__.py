"""The recent history of some benchmarks, read in a time that does not grow with the database.

The indexes are ordered by time of measurement, while a history is in commit order. But a commit is
always measured after it is made. So labels are read newest first, until each benchmark has enough
commits that were made after the time that the reading has reached. No unread evaluation can then
belong to one of its newest commits. Only the chosen evaluations are read whole.
"""
