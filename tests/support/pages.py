"""Finding every page that a signed-in administrator can reach by links."""

import html
import re
from collections import Counter
from urllib.parse import urljoin, urlsplit

_LINK = re.compile(r'(?:href|hx-get)="([/?][^"#]*)')
# Of pages that differ only in their numbers or in their filters' values.
ALIKE = 2


def crawl(product):
    pages, waiting, shapes = {}, ["/", "/admin/"], Counter()
    while waiting:
        path = waiting.pop(0)
        shape = re.sub(r"\d+|=[^&]*", "", path)
        if path in pages or path.startswith("/static/") or shapes[shape] >= ALIKE:
            continue
        shapes[shape] += 1
        reply = product.http.get(product.url + path, follow_redirects=True)
        assert reply.status_code == 200, path
        pages[path] = reply.text
        if "text/html" in reply.headers["Content-Type"]:
            found = (
                urljoin(urlsplit(path).path, html.unescape(to)) for to in _LINK.findall(reply.text)
            )
            waiting += [to for to in found if to.count("&") < 2]
    return pages


def listed_runs(client, campaign, problem_id):
    link = re.search(
        rf'href="([^"]*\?problem={problem_id})#runs"', client.get(campaign.get_absolute_url()).text
    )
    rows = client.get(link[1]).text.partition('id="run-rows"')[2]
    return set(re.findall(r"reports\?run=(\d+)", rows))
