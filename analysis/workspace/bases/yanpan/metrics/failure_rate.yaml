name: {zh: 失败率, en: Failure rate}
aliases: [不通过率, 未通过率, 失败次数, 失败数, 多少次失败, fail rate, how many runs failed]
domain: {zh: 质量, en: Quality}
owner: Yanpan
definition:
  zh: 1 − 通过率。答错和出错都算失败。
  en: 1 − the pass rate. Wrong answers and errors both count.
grain: {zh: 子运行, en: Run}
figures: [failure_rate]
chart: {kind: bars, x: part, y: [failure_rate]}
sql: |
  SELECT part, (scored - passed) * 1.0 / NULLIF(scored, 0) AS failure_rate,
    scored - passed AS failures, scored, total - scored AS not_counted
  FROM counted ORDER BY part
