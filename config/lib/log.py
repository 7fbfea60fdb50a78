import logging
import time

from config.db.outages import cause_of, is_outage

REPEAT_SECONDS = 10


class BriefOutages(logging.Filter):
    """Every open tab polls, and each request would log a traceback for as long as it lasts."""

    quiet_until = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        error = record.exc_info[1] if record.exc_info else None
        if error is None or not is_outage(error):
            return True
        if time.monotonic() < self.quiet_until:
            return False
        self.quiet_until = time.monotonic() + REPEAT_SECONDS
        record.msg, record.args, record.exc_info = cause_of(error), (), None
        return True
