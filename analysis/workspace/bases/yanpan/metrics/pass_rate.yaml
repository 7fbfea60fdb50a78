name: {zh: 通过率, en: Pass rate}
aliases: [成功率, 正确率, 准确率, 合格率, success rate, accuracy, passing rate]
keywords: [过了, 比例, 表现, 最差, 答对, share passed, accurate, correct, perform]
domain: {zh: 质量, en: Quality}
owner: Yanpan
definition:
  zh: 通过的子运行 ÷（通过 + 未通过 + 出错）。未评分和已取消的不计入。
  en: Passed runs ÷ (passed + failed + errored). Unscored and cancelled runs are left out.
grain: {zh: 子运行, en: Run}
figures: [pass_rate]
chart: {kind: bars, x: part, y: [pass_rate]}
sql: |
  SELECT part, passed * 1.0 / NULLIF(scored, 0) AS pass_rate,
    passed, scored, total - scored AS not_counted
  FROM counted ORDER BY part
