"""A passphrase comes from the terminal or the environment, and never from the command line."""

import getpass
import os
import sys
from contextlib import suppress

from django.utils.translation import gettext as _

from config.lib.errors import Refusal


def from_environment(variable: str) -> str:
    if passphrase := os.environ.get(variable, ""):
        return passphrase
    # The passphrase itself may have been typed in place of a name, and must not be echoed.
    raise Refusal(_("The variable %s is not set, or is empty.") % "--passphrase-env")


def from_terminal(prompt: str) -> str:
    if not sys.stdin.isatty():
        raise Refusal(_("There is no terminal to ask on. Use --passphrase-env."))
    with suppress(EOFError):
        if passphrase := getpass.getpass(prompt):
            return passphrase
    raise Refusal(_("The passphrase is empty."))
