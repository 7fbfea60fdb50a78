name: {zh: 时延, en: Latency}
aliases: [延迟, 耗时, 响应时间, 响应速度, response time, p50, p95, p99]
keywords: [多久, 多快, 很慢, 速度, 中位数, slow, fast, median, wait, speed]
domain: {zh: 稳定性, en: Reliability}
owner: Yanpan
definition:
  zh: 一次回复从发出请求到收完的时间，只计得到回答的回复。分位数按线性插值计算。
  en: The time for one reply, from request to last byte, over answered replies. Percentiles interpolate linearly.
grain: {zh: 回复, en: Reply}
figures: [p50, p95, p99]
chart: {kind: bars, x: part, y: [p50, p95, p99]}
sql: |
  WITH timed AS (
    SELECT part, COALESCE(turns.latency_ms, CASE WHEN is_answered = 1 THEN chosen.latency_ms END) AS ms
    FROM chosen LEFT JOIN turns ON turns.run_id = chosen.id AND turns.latency_ms IS NOT NULL
  ), ranked AS (
    SELECT part, ms,
      ROW_NUMBER() OVER (PARTITION BY part ORDER BY ms) - 1 AS i,
      COUNT(*) OVER (PARTITION BY part) - 1 AS top
    FROM timed WHERE ms IS NOT NULL
  )
  SELECT part,
    SUM(CASE WHEN ABS(i - top * 0.50) < 1 THEN ms * (1 - ABS(i - top * 0.50)) END) AS p50,
    SUM(CASE WHEN ABS(i - top * 0.95) < 1 THEN ms * (1 - ABS(i - top * 0.95)) END) AS p95,
    SUM(CASE WHEN ABS(i - top * 0.99) < 1 THEN ms * (1 - ABS(i - top * 0.99)) END) AS p99,
    COUNT(*) AS replies
  FROM ranked GROUP BY part ORDER BY part
