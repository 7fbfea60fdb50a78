from django.dispatch import Signal

# With `stop`, an event that is set when they end.
workers_started = Signal()
# For whatever jobs have left running outside their threads.
workers_stopped = Signal()
