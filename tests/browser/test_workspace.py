import threading
from pathlib import Path

from playwright.sync_api import expect

from tests.support.analyst import calls, paused, says, tool_results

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
    page.get_by_role("button", name="停止").click()
    expect(page.get_by_role("button", name="重试")).to_be_visible()
    gate.set()
