from config.jobs.dispatch import JobKind

ANALYSIS = JobKind("analysis", threads=4)
# Its subject is an agent.
TRACKING = JobKind("tracking", threads=1)
