from config.jobs.dispatch import JobKind

TURN = JobKind("turn", threads=32)
