name: {zh: 平均分, en: Mean score}
aliases: [得分, 分数, 平均得分, 平均分数, score, average score]
domain: {zh: 质量, en: Quality}
owner: Yanpan
definition:
  zh: 计分子运行的平均得分。出错记 0 分；没有得分时，通过记 1 分。
  en: The mean over scored runs. An error scores 0, and a pass with no score of its own scores 1.
grain: {zh: 子运行, en: Run}
figures: [mean_score]
chart: {kind: bars, x: part, y: [mean_score]}
sql: |
  SELECT part, score_sum * 1.0 / scored AS mean_score, scored, total - scored AS not_counted
  FROM counted WHERE scored > 0 ORDER BY part
