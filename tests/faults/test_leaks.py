"""A key that the peer echoes must be nowhere in clear."""

import io
import zipfile

from tests.support.analyst import calls, says
from tests.support.factories import KEY
from tests.support.loopback import Response
from tests.support.model_server import completion, refusal
from tests.support.pages import crawl


def test_an_echoed_key_is_in_no_page_export_prompt_log_or_row(
    product, work, target, server, tmp_path
):
    def echoes(request):
        said = f"Bad key: {request.headers['authorization']}"
        return [refusal(401, said), Response(said, 500), completion(said), Response({"x": said})]

    target.respond = lambda request: echoes(request)[len(target.requests) % 4]
    honest, server.respond = server.respond, lambda request: echoes(request)[0]
    work.add_model()
    product.serve()
    product.sign_in()
    form = {"name": "对象", "base_url": target.url, "model": "bot", "key": KEY, "timeout_s": 5}
    assert product.post("/targets/new", **form).status_code == 302
    seen = [product.post("/targets/1/try", **form, message="你好").text]
    campaign = work.campaign(8, {"judge": "有礼貌"}, concurrency=1)
    work.settle()
    work.analyse(campaign)
    work.ask()
    work.settle()
    done = product.run("analyze_campaign", campaign)
    assert "Bad key: Bearer ***" in done.stderr
    assert "Bad key: Bearer ***" in product.call("GET", f"/campaigns/{campaign}/export.csv").text
    pages = crawl(product)
    assert sum("Bearer ***" in text for text in pages.values()) > 5

    # And with a model that answers, so that the stored errors reach its prompts.
    server.respond = honest
    work.analyse(campaign)
    work.settle()
    server.script = [calls("run_sql", sql="SELECT reason FROM runs"), says("好")]
    work.ask()
    work.settle()
    prompts = [str(request.body) for request in server.requests]
    assert "Bearer ***" in prompts[-1]

    product.run("backup", tmp_path / "backup")
    workbook = product.call("GET", f"/campaigns/{campaign}/export.xlsx").content
    for archive in (tmp_path / "backup", io.BytesIO(workbook)):
        with zipfile.ZipFile(archive) as zipped:
            seen += [zipped.read(name).decode() for name in zipped.namelist()]
    seen += [file.read_bytes().decode("latin-1") for file in product.home.glob("*.sqlite3*")]
    seen += [*pages.values(), *crawl(product).values(), *prompts, done.stdout, done.stderr]
    assert [text for text in [*seen, product.log.read_text()] if KEY in text] == []
