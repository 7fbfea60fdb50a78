import re

from playwright.sync_api import expect

from tests.support.model_server import completion


def test_from_an_empty_install_to_an_analysis_without_the_terminal(product, target, server, page):
    product.serve()
    page.goto(product.link)
    menu = page.get_by_role("navigation", name="主导航")

    menu.get_by_role("link", name="模型配置").click()
    page.locator(".object-tools a").click()
    for field, value in {"name": "分析员", "base_url": server.url, "model": "x"}.items():
        page.fill(f"#id_{field}", value)
    page.get_by_label("分析默认").check()
    page.get_by_role("button", name="保存", exact=True).click()
    page.get_by_role("link", name="返回活动列表").click()

    target.respond = lambda request: completion("明天一定到")
    menu.get_by_role("link", name="被测对象").click()
    page.get_by_text("添加被测对象").click()
    page.get_by_role("link", name="OpenAI 兼容").click()
    for label, value in {"名称": "客服", "接口地址": target.url, "模型": "bot"}.items():
        page.get_by_label(label, exact=True).fill(value)
    page.get_by_role("button", name="保存").click()
    page.get_by_role("button", name="发送").click()
    expect(page.locator("#trial")).to_contain_text("明天一定到")

    menu.get_by_role("link", name="场景").click()
    page.get_by_role("link", name="新建场景").click()
    page.get_by_label("名称").fill("退款")
    page.get_by_role("button", name="保存").click()
    page.get_by_role("link", name="新建用例").click()
    page.get_by_label("名称").fill("到账时间")
    page.fill("#turn-0-user", "退款多久到？")
    page.fill("#turn-0-check-0-value", "明天")
    page.get_by_role("button", name="添加一轮").click()
    page.fill("#turn-1-user", "确定吗？")
    page.click("#add-turn-1-check")
    with page.expect_response(re.compile("cases/new")):
        page.select_option("#turn-1-check-0-kind", "not_contains")
    expect(page.locator(".htmx-request, .htmx-settling")).to_have_count(0)
    page.fill("#turn-1-check-0-value", "一定")
    page.fill("#turn-1-check-0-name", "不得承诺日期")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{product.url}/scenarios/1")

    page.get_by_role("link", name="新建活动").click()
    page.get_by_label("时间窗口").fill("6s")
    page.get_by_label("间隔").fill("1s")
    expect(page.locator("#preview")).to_contain_text(re.compile(r"正式线\s+子运行6\s+实际耗时≥ 5s"))
    expect(page.get_by_label("分析模型")).to_contain_text("全局默认（分析员）")
    page.get_by_role("button", name="开始活动").click()

    expect(page.get_by_role("button", name="活动完成后可生成")).to_be_disabled()
    expect(page.locator("#activity")).to_contain_text(re.compile("[1-5] / 6"))
    expect(page.locator("#patterns")).to_contain_text("不得承诺日期")
    expect(page.locator(".callout")).to_contain_text("总体不达标。")
    expect(page.locator("#runs tbody tr")).to_have_count(6)
