import re
import threading
from pathlib import Path

from playwright.sync_api import expect

from tests.support.analyst import calls, paused, says, tool_results
from tests.support.factories import json_lines, run
from tests.support.model_server import refusal

METRIC = "example/metric/conversion"


def test_from_a_question_to_a_report_and_back_to_the_definition(product, server, page):
    gate = threading.Event()

    def analyst(request):
        got = tool_results(request)
        match len(got):
            case 0:
                return calls("search_knowledge", query="转化率")
            case 1:
                return calls("read_entry", id=got[0]["entries"][0]["id"])
            case 2:
                return calls(
                    "run_metric", id=METRIC, parameters={"by": "both", "since": "2026-09-01"}
                )
            case 3:
                drawn = {"kind": "trend", "x": "month", "y": ["conversion"], "series": "part"}
                return calls("make_chart", result_id=got[2]["result_id"], **drawn)
            case 4:
                text = f"广告新用户降到 3%。[[artifact:{got[3]['chart_id']}]]"
                return calls("write_report", title="下降原因", markdown=text)
        cited = f"[[artifact:{got[4]['report_id']}]]"
        return paused(says("下降来自", "广告渠道的", "新用户。", cited), gate, after=2)

    server.respond = analyst
    product.run("add_model", "分析员", "--base-url", server.url, "--model", "x", "--default")
    product.serve()
    page.goto(product.link)
    page.goto(f"{product.url}/workspace/status")
    page.get_by_role("button", name="添加业务示例").click()
    page.get_by_role("link", name="工作台").first.click()

    question = page.get_by_label("问题", exact=True)
    question.fill("最近三个月转化率出现下降，请按渠道和用户类型拆解原因。")
    question.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    expect(page.locator("#composer")).not_to_have_attribute("aria-busy", "true")
    question.press("Enter")
    growing = page.locator("[data-grows]")
    expect(growing).to_have_text("下降来自广告渠道的")
    page.reload()
    expect(growing).to_have_text("下降来自广告渠道的")
    gate.set()
    answer, panel = page.locator("#dialogue .written"), page.locator("#artifacts")
    expect(answer).to_have_text("下降来自广告渠道的新用户。报告 · 下降原因")
    expect(page.locator("#dialogue .status.passed")).to_have_count(5)
    assert len(server.requests) == 6

    answer.get_by_role("link").click()
    with page.expect_download() as download:
        panel.get_by_role("link", name="导出 Markdown").click()
    assert "3%。 [图表 · 下单转化率](http" in Path(download.value.path()).read_text("utf-8")
    panel.locator(".written").get_by_role("link").click()
    expect(panel.locator("svg")).to_contain_text("2026-12")
    panel.locator(".lineage").get_by_role("link", name="结果").click()
    expect(panel.locator("h2")).to_contain_text("结果")
    expect(panel.locator("tbody tr")).to_have_count(24)
    panel.locator(".lineage").get_by_role("link", name="SQL").click()
    expect(panel.locator("pre.sql")).to_contain_text("FROM daily_visits")

    panel.get_by_label("分组").select_option("")
    panel.get_by_role("button", name="按这些参数运行").click()
    expect(panel.locator("tbody tr")).to_have_count(4)
    panel.get_by_text("绘制图表").first.click()
    panel.get_by_label("图表").select_option("bars")
    panel.locator("[name=y]").select_option("buyers")
    panel.get_by_role("button", name="绘制图表").click()
    expect(panel.locator("svg")).to_contain_text("2026-092026-102026-112026-12")
    expect(panel.locator("svg")).not_to_contain_text("%")
    panel.get_by_role("link", name="指标 · 下单转化率").click()
    expect(page.locator("article")).to_contain_text("每月的下单人数 ÷ 访客数")


def test_an_idle_tab_catches_up_and_a_long_answer_can_be_stopped(product, server, page):
    gate = threading.Event()
    server.script = [says("第一答"), says("第二答"), paused(says("前半", "后半"), gate)]
    product.run("add_model", "分析员", "--base-url", server.url, "--model", "x", "--default")
    product.run("ask", "一")
    product.serve()
    page.goto(product.link)
    page.goto(f"{product.url}/workspace/1")
    product.run("ask", "二", "--conversation", 1)
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator(".written")).to_have_text(["第一答", "第二答"])

    page.get_by_label("问题", exact=True).fill("三")
    page.get_by_role("button", name="发送").click()
    expect(page.locator("[data-grows]")).to_have_text("前半")
    page.wait_for_load_state()
    page.get_by_label("问题", exact=True).fill("下一问")
    page.get_by_role("button", name="停止").click()
    expect(page.get_by_role("button", name="重试")).to_be_visible()
    expect(page.get_by_label("问题", exact=True)).to_have_value("下一问")
    gate.set()


def compose(page, letters):
    """As an input method does. The returned function chooses the characters."""
    session = page.context.new_cdp_session(page)
    end = len(letters)
    session.send(
        "Input.imeSetComposition", {"text": letters, "selectionStart": end, "selectionEnd": end}
    )
    return lambda text: session.send("Input.insertText", {"text": text})


def test_on_a_phone_from_the_form_to_the_figure_with_nothing_typed_lost(
    product, server, page, tmp_path
):
    (tmp_path / "runs").write_bytes(json_lines([run(), run("failed", scenario="物流")]))
    product.run("import_results", tmp_path / "runs")
    product.run("add_model", "分析员", "--base-url", server.url, "--model", "x", "--default")
    product.serve()
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(product.link)
    page.goto(f"{product.url}/workspace")
    dialogue, panel = page.locator("#dialogue"), page.locator("#artifacts")
    question = page.get_by_label("问题", exact=True)

    page.get_by_label("执行器").select_option("catalogue")
    question.fill("非退款场景的通过率")
    page.get_by_role("button", name="有哪些失败模式").click()
    expect(dialogue.locator(".basis")).to_contain_text("执行器: catalogue")
    expect(question).to_have_value("非退款场景的通过率")
    question.press("Enter")
    expect(dialogue.get_by_text("没有读懂「非」")).to_be_in_viewport()
    expect(question).to_have_value("")
    dialogue.locator("[name=p-scenario]").select_option("物流")
    dialogue.get_by_role("button", name="按这些参数运行").click()
    expect(dialogue.get_by_text("通过率 0%")).to_be_in_viewport(ratio=1)
    expect(panel.locator("h2")).to_contain_text("通过率")
    assert server.requests == []

    page.goto(f"{page.url}?artifact=2")
    held = []
    page.route("**/run", lambda route: held.append(route))
    panel.get_by_text("编辑 SQL").click()
    panel.get_by_role("button", name="按这些参数运行").click()
    while not held:
        page.wait_for_timeout(10)
    panel.get_by_label("SQL").fill("-- ")
    choose = compose(page, "fuhe")
    with page.expect_response("**/run"):
        held[0].continue_()
    choose("符合")
    expect(panel.get_by_role("status")).to_be_visible()
    expect(panel.get_by_label("SQL")).to_have_value("-- 符合")
    panel.get_by_role("button", name="显示").click()
    expect(panel.get_by_label("SQL")).to_have_value(re.compile("FROM chosen"))


def test_an_answers_end_replaces_no_field_and_retry_goes_to_the_chosen_runner(
    product, server, page
):
    gate = threading.Event()
    server.script = [
        calls("run_sql", sql="SELECT 1 AS n"),
        paused(says("前半", "后半"), gate),
        refusal(401, "bad key"),
    ]
    product.run("add_model", "分析员", "--base-url", server.url, "--model", "x", "--default")
    product.serve()
    page.goto(product.link)
    page.goto(f"{product.url}/workspace")
    question, panel = page.get_by_label("问题", exact=True), page.locator("#artifacts")
    question.fill("一")
    question.press("Enter")
    expect(page.locator("[data-grows]")).to_have_text("前半")
    page.reload()
    panel.get_by_text("编辑 SQL").click()
    panel.get_by_label("SQL").fill("SELECT ")
    choose = compose(page, "fuhe")
    with page.expect_response(lambda reply: reply.request.headers.get("hx-target") == "artifacts"):
        gate.set()
    choose("符合")
    expect(panel.get_by_role("status")).to_be_visible()
    expect(panel.get_by_label("SQL")).to_have_value("SELECT 符合")

    question.fill("二")
    question.press("Enter")
    expect(page.get_by_role("button", name="重试")).to_be_visible()
    page.get_by_label("执行器").select_option("catalogue")
    page.get_by_role("button", name="重试").click()
    expect(page.locator(".basis").last).to_contain_text("执行器: catalogue")
    assert len(server.requests) == 3
