from importlib import import_module

from django.apps import AppConfig


class AnalysisConfig(AppConfig):
    name = "analysis"

    def ready(self) -> None:
        from analysis.report import markdown_section
        from campaigns.reporting.exports.formats import MARKDOWN_SECTIONS

        import_module("analysis.control")  # Registers its job kind and its signal receivers.
        MARKDOWN_SECTIONS.append(markdown_section)
