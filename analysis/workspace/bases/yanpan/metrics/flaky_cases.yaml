name: {zh: 不稳定用例, en: Flaky cases}
aliases: [不稳定, 时好时坏, 不稳定的用例, 用例不稳定, 时好时坏的用例, cases are flaky, unstable cases, flaky, flakiness, unstable]
keywords: [偶尔, 偶发, 波动, sometimes, intermittent]
domain: {zh: 质量, en: Quality}
owner: Yanpan
definition:
  zh: 既有通过也有未通过的用例。出错的不计入，所以一次故障不会让用例变得不稳定。
  en: Cases that both passed and failed. Errors are left out, so an outage makes no case flaky.
grain: {zh: 用例与变体, en: Case and variant}
figures: [case_name]
sql: |
  SELECT part, scenario, case_name, variant, SUM(is_passed) AS passed, COUNT(*) AS judged,
    MIN(CASE WHEN is_passed = 0 THEN id END) AS run_id
  FROM chosen WHERE status IN ('passed', 'failed') AND case_name <> ''
  GROUP BY part, scenario, case_name, variant
  HAVING SUM(is_passed) BETWEEN 1 AND COUNT(*) - 1
  ORDER BY part, SUM(is_passed) * 1.0 / COUNT(*), scenario, case_name
