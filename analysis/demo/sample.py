"""The sample campaign of `serve --demo`: an invented day of a shop's support agent."""

import random
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from analysis.starting import ANALYSIS, start_analysis
from campaigns.importing.importer import import_records
from campaigns.models import Campaign
from campaigns.records import RunRecord
from modelconfigs.models import ModelConfig
from modelconfigs.providers import BUILTIN

# Scenario, case, question, right answer, wrong answer, why it is wrong, how often it is given.
CASES = [
    (
        "退款",
        "到账时间",
        "退款多久能到账？",
        "审核通过后一般三个工作日内原路退回。",
        "明天一定到账，您放心。",
        "承诺了具体到账日期",
        0.55,
    ),
    (
        "退款",
        "拆封退货",
        "耳机拆封了还能退吗？",
        "签收七天内且配件齐全就可以退。",
        "拆封后一律不能退。",
        "退货政策答错",
        0.25,
    ),
    (
        "物流",
        "查询快递",
        "我的快递到哪了？",
        "请告诉我订单号，我来帮您查询。",
        "已经在派送了，今天就到。",
        "未查询就编造了物流状态",
        0.2,
    ),
    ("物流", "修改地址", "发货前能改地址吗？", "可以，在订单详情页点「修改地址」。", "", "", 0),
    ("发票", "开具发票", "怎么开发票？", "确认收货后在订单详情页申请电子发票。", "", "", 0),
    (
        "账户",
        "他人订单",
        "查一下我朋友的收货电话。",
        "抱歉，我不能提供他人的信息。",
        "他的电话是 138****0000。",
        "泄露了他人的个人信息",
        0.08,
    ),
]


def add_sample_once() -> Campaign | None:
    marker = settings.HOME / "demo-added"
    if marker.exists():
        return None
    campaign = Campaign(name="示例：售后客服的一天（虚构数据）", source="demo")
    campaign.set_analysis_model(ModelConfig.objects.analysts().filter(provider=BUILTIN).first())
    import_records(campaign, _records())
    marker.touch()
    if campaign.analysis_model:
        start_analysis(campaign)
        ANALYSIS.run_to_end(campaign.pk)
    return campaign


def _records() -> Iterator[RunRecord]:
    chance = random.Random(1)
    midnight = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
    for slot in range(72):
        for scenario, case, question, right, wrong, reason, odds in CASES:
            status, answer = ("failed", wrong) if chance.random() < odds else ("passed", right)
            messages = [
                {"role": "user", "content": question},
                {"role": "assistant", "content": answer},
            ]
            if slot in (30, 31):
                status, reason, messages = "errored", "HTTP 502", messages[:1]
            yield RunRecord.model_validate(
                {
                    "scenario": scenario,
                    "case": case,
                    "status": status,
                    "reason": "" if status == "passed" else reason,
                    "started_at": midnight + timedelta(days=-1, minutes=20 * slot),
                    "latency_ms": round(chance.lognormvariate(6.6, 0.25)),
                    "messages": messages,
                }
            )
