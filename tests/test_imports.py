"""import-linter checks the layers. It cannot check for circles between single modules."""

import subprocess
import sys
from graphlib import TopologicalSorter

import grimp


def test_no_import_circles_even_inside_functions():
    graph = grimp.build_graph("config", "modelconfigs", "campaigns", "analysis", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    # A circle raises an error that lists its modules.
    assert "campaigns.jobs" in TopologicalSorter(imports).static_order()


def test_heavy_libraries_load_only_on_use():
    script = "import django, sys; django.setup(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "campaigns.receivers" in loaded
    assert not {"acp", "aiohttp", "huey", "mcp", "numpy", "openai", "sqlglot"} & set(loaded)
