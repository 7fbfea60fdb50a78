from config.jobs.dispatch import JobKind

ANALYSIS = JobKind("analysis", threads=4)
