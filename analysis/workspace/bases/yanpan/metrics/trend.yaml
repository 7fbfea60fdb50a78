name: {zh: 趋势, en: Trend}
aliases: [走势, 通过率趋势, 通过率走势, pass rate trend]
keywords: [随时间, 变化, 变差, 何时开始, 下降, over time, change, drop, since when]
domain: {zh: 质量, en: Quality}
owner: Yanpan
definition:
  zh: 每小时或每天的通过率和可用性。没有时间的子运行不计入。
  en: The pass rate and availability for each hour or day. Runs with no time are left out.
grain: {zh: 小时或天, en: Hour or day}
figures: [pass_rate, availability]
parameters:
  by:
    label: {zh: 分组, en: Grouped by}
    type: choice
    default: hour
    choices:
      - {value: hour, label: {zh: 按小时, en: By hour}, aliases: [每小时, hourly, per hour]}
      - {value: day, label: {zh: 按天, en: By day}, aliases: [每天, 每日, 按日, daily, per day]}
chart: {kind: bars, x: part, y: [pass_rate, availability]}
sql: |
  SELECT part,
    CASE WHEN SUM(is_answered) = 0 OR SUM(is_answered * is_scored) > 0
      THEN SUM(is_passed) * 1.0 / NULLIF(SUM(is_scored), 0) END AS pass_rate,
    SUM(is_answered) * 1.0 / NULLIF(SUM(is_attempted), 0) AS availability,
    SUM(is_scored) AS scored,
    COUNT(*) - SUM(is_scored) AS not_counted
  FROM chosen WHERE local_time IS NOT NULL GROUP BY part ORDER BY part
