import json
from urllib.parse import quote

from playwright.sync_api import expect

from campaigns.forms.live import PACE_FIELDS
from tests.support.factories import json_lines, run
from tests.support.loopback import wait_until
from tests.support.model_server import refusal
from tests.support.pages import crawl

MARKUP = """"'></textarea></title><x-planted>[a](http://x.test) {{7*7}}"""
TEXT_FIELDS = "textarea:visible, input:visible:is([type=text], [type=search], :not([type]))"
# As Enter would, but with no check by the browser, and as a whole page.
SUBMIT = """form => {
    const button = form.querySelector("button[name]");
    const {name, value} = button || {name: "pressed", value: ""};
    form.append(Object.assign(document.createElement("input"), {name, value, type: "hidden"}));
    form.submit();
}"""
SEARCHES = (
    "/?q",
    "/campaigns/1?find",
    "/campaigns/1?case",
    "/reports?run=1&quote",
    "/scenarios?q",
    "/workspace?q",
    "/workspace/knowledge?q",
    "/compare?base",
)


def assert_inert(page):
    planted = page.locator("x-planted, a[href*='x.test']:not([href^='/']):not([href^='?'])")
    assert planted.count() == 0, page.url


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
        *(
            "",
            "campaigns/1",
            "reports?run=1",
            "compare?base=1&new=1",
            "admin/workspace/runnerconfig/",
        ),
        *("agents", "agents/1"),
        *("workspace/1", "workspace/1?artifact=1", "workspace/2", "workspace/status"),
    ):
        assert page.goto(f"{product.url}/{path}").ok, path
        expect(page.locator("body")).to_contain_text("<x-planted>")
        assert_inert(page)


def test_markup_in_every_field_of_every_form_stays_text(product, page, target, server):
    product.serve()
    page.goto(product.link)
    server.respond = lambda request: refusal(400, MARKUP)

    def submit(path, field, choose=(), **valid):
        """First with markup in every field, and then with `valid` where a format is needed."""
        for fixed in ({}, valid) if valid else ({},):
            page.goto(product.url + path)
            form = page.locator(f"form:has([name='{field}'])").last
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            for each in form.locator(TEXT_FIELDS).all():
                each.fill(fixed.get(each.get_attribute("name"), MARKUP))
            for name in choose:
                form.locator(f"[name={name}]").first.check()
            with page.expect_navigation():
                form.evaluate(SUBMIT)
            assert_inert(page)

    model = {"base_url": server.url, "extra_body": json.dumps({MARKUP: MARKUP})}
    submit(
        "/admin/modelconfigs/modelconfig/add/",
        "base_url",
        ["is_analysis_default", "is_default"],
        **model,
    )
    service = {"base_url": target.url, "headers": f"X-A: {MARKUP}", "currency": "<b>"}
    service |= dict.fromkeys(("setup", "teardown", "folder", "python"), "")
    tools = json.dumps([{"name": "a", "description": MARKUP}])
    submit("/targets/new", "base_url", **model | service, tools=tools)
    submit("/scenarios/new", "description")
    data = json.dumps({MARKUP: MARKUP})
    submit("/scenarios/1/cases/new", "name", vars=data, tool_results=data)
    submit("/campaigns/new", "name", ["scenario_ids"], **dict.fromkeys(PACE_FIELDS, ""))
    wait_until(lambda: product.api("/campaigns/1")["status"] == "completed")
    product.api("/campaigns/1/analysis", "POST")
    submit("/reports?run=1", "note")
    submit("/reports?run=1", "scenario")
    submit("/campaigns/1/rename", "name")
    submit("/agents/1", "name", pass_goal="")
    product.api("/campaigns/import", "POST", files={"file": json_lines([run("unscored")] * 2)})
    submit("/campaigns/2/judge", "rubric")
    submit("/scenarios/1/draft", "document")
    submit("/workspace", "question")
    submit("/workspace/1", "title")
    submit("/account/tokens", "name")
    submit("/admin/auth/user/add/", "username")
    submit("/admin/workspace/knowledgebase/add/", "folder")
    submit("/admin/workspace/runnerconfig/add/", "command", command=json.dumps([MARKUP]), url="")
    submit("/sign-in", "username")

    product.http.cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
    showing = [path for path, text in crawl(product).items() if "x-planted" in text]
    searches = [f"{start}={quote(MARKUP)}" for start in SEARCHES]
    assert len(showing) > 25
    for path in [*(path for path in showing if "export" not in path), *searches]:
        page.goto(product.url + path)
        assert_inert(page)
