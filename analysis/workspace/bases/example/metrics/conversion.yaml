name: {zh: 下单转化率, en: Conversion rate}
aliases: [转化率, conversion, CVR]
domain: {zh: 增长（示例）, en: Growth (example)}
owner: Yanpan
definition:
  zh: 每月的下单人数 ÷ 访客数，两者都按天去重。
  en: Buyers ÷ visitors for each month, each counted once a day.
grain: {zh: 月, en: Month}
figures: [conversion]
chart: {kind: trend, x: month, y: [conversion], series: part}
sql: |
  SELECT substr(day, 1, 7) AS month,
    CASE :by
      WHEN 'channel' THEN channel
      WHEN 'user_type' THEN user_type
      WHEN 'both' THEN channel || ' / ' || user_type
      ELSE '' END AS part,
    SUM(buyers) * 1.0 / SUM(visitors) AS conversion,
    SUM(buyers) AS buyers,
    SUM(visitors) AS visitors
  FROM daily_visits
  WHERE day BETWEEN :since AND :until
  GROUP BY month, part ORDER BY part, month
