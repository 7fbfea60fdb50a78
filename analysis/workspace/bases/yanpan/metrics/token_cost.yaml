name: {zh: token 用量与费用, en: Token cost}
aliases: [token, token 用量, token 成本, token 消耗, 一共用了多少 token, token usage, total tokens, 费用, 成本, cost]
keywords: [花费, 多少钱, 消耗, spend, price]
domain: {zh: 成本, en: Cost}
owner: Yanpan
definition:
  zh: 被测对象在各轮回复中报告的 token 数。填入单价后才有费用。判卷和分析的用量不计入。
  en: The tokens that the target reported with its replies. The cost needs prices. Judging and analysis are not counted.
grain: {zh: 轮次, en: Turn}
figures: [tokens]
chart: {kind: bars, x: part, y: [prompt_tokens, completion_tokens]}
sql: |
  SELECT part,
    SUM(prompt_tokens + completion_tokens) AS tokens,
    SUM(prompt_tokens) AS prompt_tokens,
    SUM(completion_tokens) AS completion_tokens,
    NULLIF(SUM(prompt_tokens) * :input_price + SUM(completion_tokens) * :output_price, 0) / 1e6 AS cost
  FROM chosen JOIN turns ON turns.run_id = chosen.id GROUP BY part ORDER BY part
