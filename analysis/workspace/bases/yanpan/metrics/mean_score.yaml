name: {zh: 平均分, en: Mean score}
aliases: [得分, 分数, score]
domain: {zh: 质量, en: Quality}
owner: Yanpan
definition:
  zh: 计分子运行的平均得分。出错记 0 分；没有得分时，通过记 1 分。
  en: The mean over scored runs. An error scores 0, and a pass with no score of its own scores 1.
grain: {zh: 子运行, en: Run}
figures: [mean_score]
chart: {kind: bars, x: part, y: [mean_score]}
sql: |
  SELECT part,
    AVG(CASE WHEN is_answered = 1 THEN COALESCE(score, is_passed) ELSE 0 END) AS mean_score,
    COUNT(*) AS scored
  FROM chosen WHERE is_scored = 1 GROUP BY part ORDER BY part
