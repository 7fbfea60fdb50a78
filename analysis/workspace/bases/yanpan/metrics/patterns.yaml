name: {zh: 失败模式, en: Failure patterns}
aliases: [失败原因, 失败类型, 错误类型, 按失败模式拆, 主要的失败原因, 最常见的失败原因, 最常见的失败模式, top failure pattern, most common failure pattern, pattern, failure reason, failure type, failure mode]
keywords: [为什么, 问题, 出错, why fail, cause, mistake]
domain: {zh: 质量, en: Quality}
owner: Yanpan
definition:
  zh: 未通过和出错的子运行按失败模式计数。占比的分母是同一分组内的全部失败。
  en: Failed and errored runs, counted by pattern. A share is of all failures in its group.
grain: {zh: 失败模式, en: Pattern}
figures: [failures]
chart: {kind: bars, x: pattern, y: [failures], series: part}
sql: |
  SELECT part, pattern, COUNT(*) AS failures,
    COUNT(*) * 1.0 / SUM(COUNT(*)) OVER (PARTITION BY part) AS share,
    MIN(id) AS run_id
  FROM chosen WHERE pattern_id IS NOT NULL
  GROUP BY part, pattern_id, pattern ORDER BY part, failures DESC, run_id
