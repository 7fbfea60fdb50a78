import re

from playwright.sync_api import expect

from tests.support.factories import json_lines, run, support_runs
from tests.support.model_server import about, completion, honest_answer, problem, refusal


def upload(page, runs):
    page.get_by_role("link", name="导入结果").first.click()
    file = {"name": "周报.jsonl", "mimeType": "text/plain", "buffer": json_lines(runs)}
    page.get_by_label("结果文件").set_input_files(file)
    page.get_by_role("button", name="导入").click()
    expect(page.get_by_role("dialog")).to_be_visible()


def start(product, server, page):
    product.run(
        "add_model", "分析员", "--base-url", server.url, "--model", "x", "--analysis-default"
    )
    product.serve()
    page.goto(product.link)


def test_from_upload_to_evidence_then_a_failure_and_a_retry(product, server, page):
    start(product, server, page)
    upload(page, support_runs())
    status = page.locator("#analysis-status")
    expect(status).to_contain_text(re.compile(r"未生成\s+分析员"))

    server.hold(about("退款"))
    page.get_by_role("button", name="生成分析").click()
    expect(status).to_contain_text("2 / 3 个场景")
    expect(page.locator("#generate")).to_be_focused()
    page.reload()
    expect(status).to_contain_text("2 / 3 个场景")

    # Someone who reads further down keeps their place and their typing when the report lands.
    search = page.get_by_label("搜索子运行")
    search.fill("政")
    expect(page.locator("#runs tbody tr")).to_have_count(1)
    before = search.bounding_box()["y"]
    server.release()
    expect(page.locator(".callout")).to_contain_text("总体不达标。")
    expect(search).to_be_focused()
    assert abs(search.bounding_box()["y"] - before) < 2

    polls = []
    page.on("request", lambda request: polls.append(request.url))
    page.wait_for_timeout(2200)
    assert polls == []

    page.locator(".chip").first.click()
    expect(page).to_have_url(re.compile(r"/reports\?run=\d+"))
    expect(page.locator(".conversation")).to_contain_text("明天一定到。")
    page.go_back()

    server.respond = lambda request: refusal(402, "Insufficient Balance")
    page.get_by_role("button", name="重新生成").click()
    expect(status.get_by_role("alert")).to_contain_text("余额")
    expect(page.locator(".callout")).to_contain_text("总体不达标。")

    server.respond = server.honest
    page.get_by_role("button", name="重试").click()
    expect(page.get_by_role("button", name="重新生成")).to_be_visible()
    expect(status.get_by_role("alert")).to_have_count(0)


def test_the_drawer_works_from_the_keyboard_and_each_state_has_a_url(product, page):
    product.serve()
    page.goto(product.link)
    timed = [{**r, "started_at": f"2026-11-03T1{n}:00:00"} for n, r in enumerate(support_runs())]
    upload(page, timed)
    expect(page.locator(".chart svg")).to_contain_text("14:00")
    page.get_by_role("button", name="改用 builtin").click()
    expect(page.locator(".provenance")).to_contain_text("基于规则")

    page.keyboard.press("Escape")
    expect(page).to_have_url(f"{product.url}/")
    expect(page.get_by_role("link", name="周报")).to_be_focused()
    expect(page.locator("#campaigns")).to_contain_text("builtin")
    page.keyboard.press("Enter")

    rows = page.locator("#runs tbody tr")
    page.locator("#patterns").get_by_role("link", name="承诺了到账日期").click()
    expect(rows).to_have_count(4)
    page.reload()
    expect(rows).to_have_count(4)
    page.get_by_label("全部失败模式").select_option("")
    expect(rows).to_have_count(9)
    page.get_by_label("全部结果").select_option("errored")
    expect(rows).to_have_count(1)
    expect(page).to_have_url(re.compile("run_status=errored"))


def test_markup_in_results_and_in_answers_stays_text(product, server, page):
    markup = '<img src=x class="planted"></script><b class="planted" hx-get="/">'
    answer = {
        "narrative": markup,
        "overall": markup,
        "suggestions": [{"priority": 1, "text": markup}],
    }

    def respond(request):
        cited = [claim["evidence_run_ids"][0] for claim in honest_answer(request)["problems"]]
        claims = [problem(title=markup, description=markup, evidence_run_ids=[c]) for c in cited]
        return completion({**answer, "problems": claims})

    server.respond = respond
    start(product, server, page)
    fields = dict.fromkeys(
        ["id", "scenario", "case", "variant", "reason", "ask", "answer", "goal"], markup
    )
    upload(page, [run("failed", **fields), run()])
    page.get_by_role("button", name="生成分析").click()
    expect(page.locator(".callout")).to_contain_text(markup)
    expect(page.locator(".planted")).to_have_count(0)
    page.locator(".chip").click()
    expect(page.locator(".conversation")).to_contain_text(markup)
    expect(page.locator(".planted")).to_have_count(0)
