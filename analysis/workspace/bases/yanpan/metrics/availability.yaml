name: {zh: 可用性, en: Availability}
aliases: [可用率, uptime]
keywords: [报错, 超时, 宕机, 故障, 挂了, 异常率, 错误率, outage, error, timeout, down]
domain: {zh: 稳定性, en: Reliability}
owner: Yanpan
definition:
  zh: 得到回答的子运行 ÷ 已执行的子运行。超时、拒绝或中断算不可用，答错仍算可用。
  en: Answered runs ÷ runs that took place. A timeout, a refusal or a broken reply is down. A wrong answer is up.
grain: {zh: 子运行, en: Run}
figures: [availability]
chart: {kind: bars, x: part, y: [availability]}
sql: |
  SELECT part,
    SUM(is_answered) * 1.0 / NULLIF(SUM(is_attempted), 0) AS availability,
    SUM(is_attempted) - SUM(is_answered) AS errored,
    SUM(is_attempted) AS attempted
  FROM chosen GROUP BY part ORDER BY part
