"""What people type must last through swaps, refusals and an expired session."""

import re

from playwright.sync_api import expect

from tests.browser.test_main_job import upload
from tests.support.factories import KEY, PASSWORD, run
from tests.support.loopback import wait_until
from tests.support.model_server import completion


def new_case(product, page):
    page.goto(f"{product.url}/scenarios/new")
    page.get_by_label("名称").fill("退款")
    page.get_by_role("button", name="保存").click()
    page.get_by_role("link", name="新建用例").click()
    page.wait_for_load_state()


def held_back(page, pattern, act):
    """Acts, and returns a function that lets the answer to the request arrive."""
    held = []
    page.route(re.compile(pattern), lambda route: held.append(route), times=1)
    act()
    wait_until(lambda: page.evaluate("1") and held)

    def release():
        with page.expect_request_finished(lambda request: request == held[0].request):
            held[0].continue_()

    return release


def compose(page, pinyin):
    """As an input method does. `keyboard.insert_text` then chooses the characters."""
    place = {"selectionStart": len(pinyin), "selectionEnd": len(pinyin)}
    page.context.new_cdp_session(page).send("Input.imeSetComposition", {"text": pinyin, **place})


def test_typing_outlasts_a_swap_and_the_drawer_keeps_its_place(product, page):
    product.serve()
    page.goto(product.link)
    new_case(product, page)

    release = held_back(page, "cases/new", page.locator("#add-turn").click)
    page.locator("#name").press_sequentially("fee")
    page.locator("#turn-0-user").press_sequentially("a ")
    compose(page, "fu")
    release()
    compose(page, "fuhe")
    page.keyboard.insert_text("符合")
    expect(page.locator("#turn-1-user")).to_be_visible()
    page.keyboard.type("b")
    expect(page.locator("#turn-0-user")).to_have_value("a 符合b")
    expect(page.locator("#name")).to_have_value("fee")

    # Letters stay in their turn, and the caret in its place, when a turn above it goes.
    release = held_back(page, "cases/new", page.locator("[value=remove-turn-0]").click)
    page.locator("#turn-1-user").press_sequentially("bc")
    page.keyboard.press("Home")
    release()
    expect(page.locator("#turn-0-user")).to_have_count(0)
    page.keyboard.type("a")
    # A save does not wait behind a slow redraw.
    held_back(page, "cases/new", page.locator("#add-turn").click)
    page.click("#save")
    expect(page).to_have_url(f"{product.url}/scenarios/1")
    page.goto(f"{product.url}/scenarios/1/cases/1")
    expect(page.locator("#turn-0-user")).to_have_value("abc")

    page.goto(product.url)
    upload(
        page, [run(status, case=f"符合{n}") for n in range(30) for status in ("failed", "passed")]
    )
    page.wait_for_load_state()
    page.get_by_label("全部结果").select_option("failed")
    page.get_by_label("搜索子运行").focus()
    compose(page, "fuhe")
    page.keyboard.insert_text("符合")
    expect(page).to_have_url(re.compile("run_status=failed.*find=%E7%AC%A6%E5%90%88$"))

    expect(page.locator(".htmx-request")).to_have_count(0)
    link = page.locator("#runs").get_by_role("link", name="#31", exact=True)
    link.scroll_into_view_if_needed()
    top = link.bounding_box()["y"]
    link.click()
    page.get_by_role("link", name="下一个").click()
    expect(page.locator("h1")).to_contain_text("#33")
    page.get_by_text("改判", exact=True).click()
    page.get_by_label("原因").fill("误判")
    page.get_by_role("button", name="保存").click()
    expect(page.get_by_role("button", name="恢复")).to_be_visible()
    for way_back in (page.locator("#back-to-drawer").click, page.go_back):
        way_back()
        expect(page.locator("#headline")).to_contain_text("31 / 60")
        expect(link).to_be_focused()
        assert abs(link.bounding_box()["y"] - top) < 2
        link.click()
        expect(page.locator("h1")).to_contain_text("#31")


def test_a_secret_outlasts_a_validation_error(product, page, target, server):
    product.serve()
    page.goto(product.link)

    page.goto(f"{product.url}/targets/new")
    for name, value in {"base_url": "no address", "model": "bot", "key": KEY}.items():
        page.fill(f"#id_{name}", value)
    page.fill("#id_name", "客服")
    page.get_by_role("button", name="保存").click()
    expect(page.get_by_label("沿用我刚才在此输入的内容")).to_be_checked()
    assert KEY not in page.content()
    page.fill("#id_base_url", target.url)
    page.fill("#id_name", "")
    target.respond = lambda request: completion(f"收到{len(target.requests)}")
    page.get_by_role("button", name="发送").click()
    expect(page.locator("#trial")).to_contain_text("收到1")
    page.fill("#id_name", "客服")
    page.get_by_role("button", name="保存").click()
    expect(page).to_have_url(f"{product.url}/targets/1")
    page.get_by_role("button", name="发送").click()
    expect(page.locator("#trial")).to_contain_text("收到2")
    assert [sent.headers["authorization"] for sent in target.requests] == [f"Bearer {KEY}"] * 2

    page.goto(f"{product.url}/admin/modelconfigs/modelconfig/add/")
    for name, value in {"name": "m", "base_url": server.url, "key": KEY}.items():
        page.fill(f"#id_{name}", value)
    page.get_by_role("button", name="保存", exact=True).click()
    expect(page.get_by_label("沿用我刚才在此输入的内容")).to_be_checked()
    assert KEY not in page.content()
    page.fill("#id_model", "x")
    page.locator("[name=_test]").click()
    expect(page.locator(".messagelist")).to_be_visible()
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert product.count("config_keptsecret") == 0


def test_text_outlasts_an_expired_session_or_token(product, page, target):
    product.serve()
    page.goto(product.link)
    page.goto(f"{product.url}/account/password")
    for name in ("new_password1", "new_password2"):
        page.fill(f"#id_{name}", PASSWORD)
    page.get_by_role("button", name="保存").click()
    upload(page, [run("failed")])

    def save_after_expiry(**cookie):
        page.context.clear_cookies(**cookie)
        page.get_by_role("button", name="保存").click()
        expect(page.get_by_text("会话已过期")).to_be_visible()
        assert KEY not in page.evaluate("JSON.stringify(sessionStorage)")
        page.fill("#id_username", "admin")
        page.fill("#id_password", PASSWORD)
        page.get_by_role("button", name="登录").click()
        expect(page.locator("#unsent")).to_be_visible()

    # A form whose address takes only a POST.
    page.goto(f"{product.url}/reports?run=1")
    page.get_by_text("改判", exact=True).click()
    page.get_by_label("原因").fill("其实是对的")
    save_after_expiry(name="yanpan_session")
    expect(page.get_by_label("原因")).to_have_value("其实是对的")

    page.context.clear_cookies(name="csrftoken")
    page.get_by_role("button", name="保存").click()
    page.get_by_role("link", name="返回").click()
    expect(page.get_by_label("原因")).to_have_value("其实是对的")
    page.get_by_role("button", name="保存").click()
    expect(page.locator("h1 + .status")).to_have_text("通过")

    # An htmx form with a row that the stored case lacks, after every cookie has gone.
    new_case(product, page)
    page.fill("#name", "到账")
    page.fill("#turn-0-user", "多久到？")
    page.click("#add-turn")
    page.fill("#turn-1-user", "确定吗？")
    save_after_expiry()
    expect(page.locator("#turn-1-user")).to_have_value("确定吗？")
    page.click("#save")
    expect(page).to_have_url(f"{product.url}/scenarios/1")

    page.goto(f"{product.url}/targets/new")
    for name, value in {"name": "客服", "base_url": target.url, "model": "b", "key": KEY}.items():
        page.fill(f"#id_{name}", value)
    save_after_expiry(name="yanpan_session")
    expect(page.locator("#id_name")).to_have_value("客服")
    page.evaluate("document.getElementById('target-form').submit()")
    expect(page.locator("#id_key_error")).to_contain_text("请重新输入")
