import signal
import threading
from typing import Any

from django.utils.translation import gettext as _

from config.management.base import ProductCommand


class Command(ProductCommand):
    help = "Run the workers alone, with no web server."

    def handle(self, **options: Any) -> None:
        from config.jobs.workers import running_workers

        stop = threading.Event()
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop_signal, lambda *_args: stop.set())
        with running_workers():
            self.tell(_("The workers are running."))
            stop.wait()
