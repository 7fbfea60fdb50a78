import json

from playwright.sync_api import expect

from tests.support.factories import json_lines, run

MARKUP = """"'></textarea></title><x-planted>[a](http://x.test) {{7*7}}"""


def test_markup_in_any_text_stays_text(product, page, tmp_path):
    call = {"id": "1", "function": {"name": MARKUP, "arguments": json.dumps({MARKUP: MARKUP})}}
    messages = [
        *({"role": role, "content": MARKUP} for role in ("system", "user")),
        {"role": "assistant", "tool_calls": [call]},
        *({"role": role, "content": MARKUP} for role in ("tool", "assistant")),
    ]
    texts = dict.fromkeys(("id", "scenario", "case", "goal", "reason"), MARKUP)
    checks = [{"name": MARKUP, "passed": False, "reason": MARKUP}]
    runs = [
        run(
            status,
            **texts,
            variant=f"{MARKUP}{n % 2}",
            messages=messages,
            checks=checks,
            started_at=1_790_000_000 + n * 600,
        )
        for n, status in enumerate(["failed", "passed", "passed", "errored"] * 5)
    ]
    (tmp_path / "runs").write_bytes(json_lines(runs))
    product.run("import_results", tmp_path / "runs", "--name", MARKUP)
    product.run("analyze_campaign", 1, "--model", "builtin")
    product.run("add_runner", MARKUP, "--kind", "cli-text", "--", "cat")
    product.run("ask", f"{MARKUP} 各场景的失败模式")
    product.run("ask", MARKUP, "--runner", MARKUP)
    product.serve()
    page.goto(product.link)

    for path in (
        *("", "campaigns/1", "reports?run=1", "compare?base=1&new=1", "admin/workspace/agent/"),
        *("workspace/1", "workspace/1?artifact=1", "workspace/2", "workspace/status"),
    ):
        assert page.goto(f"{product.url}/{path}").ok, path
        expect(page.locator("body")).to_contain_text("<x-planted>")
        assert (
            page.locator("x-planted, a[href*='x.test']:not([href^='/']):not([href^='?'])").count()
            == 0
        ), path
