from django.conf import settings
from django.utils import translation


def in_analysis_language() -> translation.override:
    """For text that is stored or exported, and so cannot follow each reader's language."""
    return translation.override(settings.ANALYSIS_LANGUAGE)
