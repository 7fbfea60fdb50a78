import html

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from config.lib.text import markdown_text, one_line
from config.security.addresses import is_intranet, validate_service_url
from config.templatetags.formats import percent


@given(st.text("ab1中 \n\\`*_[]()<>|~#+-=.!&;:/@$", min_size=1, max_size=12))
def test_markdown_renders_exactly_the_text(text):
    rendered = MarkdownIt("js-default").render(markdown_text(text))
    assert html.unescape(rendered.removeprefix("<p>").removesuffix("</p>\n")) == one_line(text)


def test_rounding_never_hides_the_one_failure():
    assert [percent(rate) for rate in (None, 0, 1e-6, 0.42, 1 - 1e-6, 1)] == [
        *("—", "0.0%", "0.1%", "42.0%", "99.9%", "100.0%")
    ]


@pytest.mark.parametrize(
    "url", ["http://10.1.2.3:8000/v1", "https://example.com", "http://[::1]/v1"]
)
def test_private_and_public_addresses_are_allowed(url):
    assert validate_service_url(url) is None


@pytest.mark.parametrize(
    "url",
    [
        *(
            "http://169.254.1.1/",
            "http://2851995905/",
            "http://0xa9.0xfe.1.1/",
            "http://[fe80::1]/",
        ),
        *("http://[::ffff:169.254.1.1]/", "file:///etc/hosts", "ftp://example.com", "http://"),
        *(
            "http://user:key@example.com",
            "http://example.com?key=1",
            "http://example.com:x",
            "http://a..b",
        ),
    ],
)
def test_other_addresses_are_refused_without_opening_a_socket(url):
    with pytest.raises(ValidationError):
        validate_service_url(url)


def test_only_public_hosts_go_through_a_proxy():
    hosts = ["localhost", "127.0.0.1", "192.168.0.5", "gpu-box", "example.com"]
    assert [is_intranet(host) for host in hosts] == [True, True, True, True, False]
