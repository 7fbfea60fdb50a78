from importlib import import_module

from django.apps import AppConfig


class AnalysisConfig(AppConfig):
    name = "analysis"

    def ready(self) -> None:
        from analysis.problems import listing
        from analysis.report import markdown_section
        from campaigns.extensions import extensions

        import_module("analysis.control")  # Registers its job kind and its signal receivers.
        extensions.markdown = markdown_section
        extensions.problem_runs = listing.problem_runs
        extensions.dismissed_problems = listing.dismissed_problems
        extensions.dismissed_in = listing.dismissed_in
